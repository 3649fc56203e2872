#include "engine/controls.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace bycatch {

void Latencies::add(Duration latency, std::int64_t records) {
  const double seconds = std::chrono::duration<double>(latency).count();
  counts.at(std::ranges::lower_bound(bounds_in_seconds, seconds) - bounds_in_seconds.begin()) += records;
  total_seconds += seconds * static_cast<double>(records);
}

std::string_view name_of(Vitals::Activity activity) {
  constexpr std::array names = {"starting", "running", "waiting", "pausing", "paused", "draining"};
  return names.at(std::to_underlying(activity));
}

void Controls::stop(Stop how) {
  const std::scoped_lock lock(mutex_);
  stop_ = std::max(stop_, how);
}

Controls::Stop Controls::stop_wanted() const {
  const std::scoped_lock lock(mutex_);
  return drain_ != nullptr && *drain_ ? std::max(stop_, Stop::drain) : stop_;
}

bool Controls::begin_update() {
  const std::scoped_lock lock(mutex_);
  if (stop_ != Stop::update || (drain_ != nullptr && *drain_)) return false;
  stop_ = Stop::none;
  return true;
}

void Controls::pause(std::string reason) {
  const std::scoped_lock lock(mutex_);
  if (!pause_reason_) pause_reason_ = std::move(reason);
}

void Controls::resume() {
  const std::scoped_lock lock(mutex_);
  pause_reason_.reset();
}

std::optional<std::string> Controls::pause_reason() const {
  const std::scoped_lock lock(mutex_);
  return pause_reason_;
}

void Controls::publish(Vitals vitals) {
  const std::scoped_lock lock(mutex_);
  vitals_ = std::move(vitals);
}

Vitals Controls::vitals() const {
  const std::scoped_lock lock(mutex_);
  return vitals_;
}

}  // namespace bycatch
