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

void Controls::pause(Pause pause) {
  const std::scoped_lock lock(mutex_);
  if (!pause_) pause_ = std::move(pause);
}

void Controls::resume() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(pause_, {})) return;
  was_resumed_ = true;
  withdraw_pause_from_vitals();
}

std::optional<Pause> Controls::pause_wanted() const {
  const std::scoped_lock lock(mutex_);
  return pause_;
}

Controls::PauseNews Controls::take_pause_news() {
  const std::scoped_lock lock(mutex_);
  return {pause_, std::exchange(was_resumed_, false)};
}

void Controls::publish(Vitals vitals) {
  const std::scoped_lock lock(mutex_);
  vitals_ = std::move(vitals);
  if (was_resumed_) withdraw_pause_from_vitals();
}

void Controls::withdraw_pause_from_vitals() {
  if (!std::exchange(vitals_.pause, {})) return;
  vitals_.activity = Vitals::Activity::running;
  vitals_.reason.clear();
}

Vitals Controls::vitals() const {
  const std::scoped_lock lock(mutex_);
  return vitals_;
}

}  // namespace bycatch
