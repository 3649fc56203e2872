#pragma once

#include "crash/lifeline.hpp"
#include "crash/marks.hpp"

#include <condition_variable>
#include <list>
#include <thread>

namespace bycatch::crash {

/// Marks the record that crashes or hangs a worker, and ends the process. Only a worker's own fault handler marks, so a
/// signal from outside blames no record. While a guard lives, it has the process's handlers for fault signals.
class Guard final : public Sentry {
 public:
  /// With no `lifeline`, the signal then takes its usual course.
  Guard(Marks& marks, const Limits& limits, Lifeline* lifeline);
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard() override;

  std::shared_ptr<void> watch(const Runner& runner) override;
  void note_chunk(const Chunk* chunk) override;
  std::vector<Suspect> suspects_in(const Chunk& chunk) override { return marks_.suspects_in(chunk); }
  void forget(const std::vector<Suspect>& suspects) override { marks_.forget(suspects); }
  void shield(const std::function<void()>& read) override;

  struct Post;
  /// From the signal handler, on the post's own thread. Returns whether it marked a record.
  bool mark(Post& post, int signal);

 private:
  void keep_watch(const std::stop_token& stop);
  void inspect(Post& post);

  Marks& marks_;
  const Limits limits_;
  Lifeline* const lifeline_;
  std::atomic<bool> is_dying_ = false;
  std::atomic<bool> is_reading_ = false;

  std::mutex mutex_;
  std::condition_variable_any never_notified_;
  std::list<Post> posts_;
  std::size_t slots_given_ = 0;
  std::jthread watchdog_;
};

}  // namespace bycatch::crash
