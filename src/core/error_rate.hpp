#pragma once

#include <bycatch/policies.hpp>

#include <cstdint>
#include <deque>

namespace bycatch {

/// The share of dead letters over a sliding window, and the threshold that it has passed.
class ErrorRate {
 public:
  enum class Tier : std::uint8_t { normal, warn, alert, pause };

  explicit ErrorRate(const Thresholds& thresholds) : thresholds_(thresholds) {}

  void add(Duration now, std::int64_t records, std::int64_t dead);
  Tier tier() const { return tier_of(thresholds_, total_.records, total_.dead); }
  static Tier tier_of(const Thresholds& thresholds, std::int64_t records, std::int64_t dead);
  std::int64_t records() const { return total_.records; }
  std::int64_t dead() const { return total_.dead; }
  double share() const;

 private:
  struct Bucket {
    Duration start{};
    std::int64_t records = 0;
    std::int64_t dead = 0;
  };

  Thresholds thresholds_;
  std::deque<Bucket> buckets_;
  Bucket total_;
};

}  // namespace bycatch
