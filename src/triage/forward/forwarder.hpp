#pragma once

#include "engine/engine.hpp"
#include "triage/desk.hpp"
#include "triage/forward/target.hpp"

#include <thread>

namespace bycatch::triage {

/// Feeds one target from the store, with a run of the engine on a thread of its own. If that run fails, another
/// follows.
class Forwarder {
 public:
  Forwarder(ForwardTarget target, const Context& context, StateAddress state);
  Forwarder(const Forwarder&) = delete;
  Forwarder& operator=(const Forwarder&) = delete;
  ~Forwarder();

  /// No more letters will come, so it may end once it has caught up.
  void last_call();
  /// Waits for that end while copies are being delivered and `may_wait` holds. It warns if some are left.
  void finish(const std::function<bool()>& may_wait);

 private:
  enum class Attempt : std::uint8_t { caught_up, more, failed, stopped };

  void work();
  Attempt attempt();
  void stop();

  const ForwardTarget target_;
  Context context_;
  const StateAddress state_;
  Clock clock_;
  Controls controls_;
  std::atomic<bool> is_last_call_ = false;
  std::atomic<std::int64_t> delivered_ = 0;
  std::string last_error_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Attempt> end_;
  std::jthread thread_;
};

/// For `bycatch reset`: what removes the copies that earlier runs wrote.
std::vector<Sink::Removal> plan_forward_removals(const std::vector<ForwardTarget>& targets, const Context& context,
                                                 StateAddress state);

}  // namespace bycatch::triage
