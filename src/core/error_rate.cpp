#include "core/error_rate.hpp"

namespace bycatch {

void ErrorRate::add(Duration now, std::int64_t records, std::int64_t dead) {
  constexpr int buckets_per_window = 60;
  for (; !buckets_.empty() && now - buckets_.front().start > thresholds_.window; buckets_.pop_front()) {
    total_.records -= buckets_.front().records;
    total_.dead -= buckets_.front().dead;
  }
  if (buckets_.empty() || now - buckets_.back().start > thresholds_.window / buckets_per_window) {
    buckets_.push_back({now});
  }
  for (Bucket* bucket : {&buckets_.back(), &total_}) {
    bucket->records += records;
    bucket->dead += dead;
  }
}

double ErrorRate::share() const {
  return total_.records == 0 ? 0 : static_cast<double>(total_.dead) / static_cast<double>(total_.records);
}

ErrorRate::Tier ErrorRate::tier_of(const Thresholds& thresholds, std::int64_t records, std::int64_t dead) {
  if (records == 0 || records < thresholds.min_records) return Tier::normal;
  const auto passed = [&](std::optional<double> threshold) {
    return threshold && static_cast<double>(dead) / static_cast<double>(records) > *threshold;
  };
  if (passed(thresholds.pause)) return Tier::pause;
  if (passed(thresholds.alert)) return Tier::alert;
  return passed(thresholds.warn) ? Tier::warn : Tier::normal;
}

}  // namespace bycatch
