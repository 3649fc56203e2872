#pragma once

#include <bycatch/time.hpp>

#include <condition_variable>
#include <mutex>

namespace bycatch {

/// The seam for time: a test replaces it to run hours of backoff at once. Thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Time now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }
  /// Never jumps; for intervals.
  virtual Duration steady() {
    return std::chrono::floor<Duration>(std::chrono::steady_clock::now().time_since_epoch());
  }
  /// The time of day as first asked for, moved on by the steady clock. Retries are due by this, so no jump upsets them.
  Time steady_now() {
    std::call_once(has_origin_, [&] { origin_ = now() - steady(); });
    return origin_ + steady();
  }
  /// Returns when notified, or after `limit` at the latest.
  virtual void wait(std::condition_variable& changed, std::unique_lock<std::mutex>& lock, Duration limit) {
    changed.wait_for(lock, limit);
  }

 private:
  std::once_flag has_origin_;
  Time origin_{};
};

}  // namespace bycatch
