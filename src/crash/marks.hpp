#pragma once

#include "runner/sentry.hpp"

#include <mutex>

namespace bycatch::crash {

/// Says that one item was in a step when its thread faulted, or when the watchdog gave up on it.
struct Mark {
  enum class Kind : std::int32_t { signal, hang, memory };  // NOLINT(performance-enum-size): a byte would leave padding

  std::uint64_t record = 0;
  std::uint64_t child = 0;
  std::uint64_t stage = 0;
  std::int64_t position = 0;
  std::uint64_t stack = 0;  ///< A hash of it, which is the same in every process of one program.
  Kind kind = Kind::signal;
  std::int32_t signal = 0;
};

/// The file of marks, which a dying process adds to and the next one reads. It is never synced: a mark that a power cut
/// takes is made again. Thread-safe.
class Marks {
 public:
  /// An item is dead on this mark.
  static constexpr int fatal_count = 3;

  Marks(std::string path, const Limits& limits);
  Marks(const Marks&) = delete;
  Marks& operator=(const Marks&) = delete;
  ~Marks();

  std::vector<Suspect> suspects_in(const Chunk& chunk) const;
  void forget(const std::vector<Suspect>& suspects);
  void forget_all();

  // For a signal handler.
  void add(const Mark& mark) const;
  bool has_trace(std::uint64_t stack) const;
  void add_trace(std::uint64_t stack, std::string_view trace) const;

 private:
  Error verdict_of(const Mark& mark) const;

  std::string path_;
  Limits limits_;
  int descriptor_ = -1;
  /// By stack. Naming a stack's functions is slow, so these outlast their marks. Constant once loaded.
  std::map<std::uint64_t, std::string> traces_;
  mutable std::mutex mutex_;
  std::multimap<std::int64_t, Mark> marks_;  ///< By position, oldest first.
};

}  // namespace bycatch::crash
