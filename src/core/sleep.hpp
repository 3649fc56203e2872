#pragma once

#include <bycatch/time.hpp>

#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace bycatch {

/// Lets go of the lock for this long. Returns false, and early, if a stop is requested.
inline bool sleep_unless_stopped(const std::stop_token& stop, Duration duration, std::unique_lock<std::mutex>& lock) {
  return !std::condition_variable_any().wait_for(lock, stop, duration, [&] { return stop.stop_requested(); });
}

inline bool sleep_unless_stopped(const std::stop_token& stop, Duration duration) {
  std::mutex unshared;
  std::unique_lock lock(unshared);
  return sleep_unless_stopped(stop, duration, lock);
}

}  // namespace bycatch
