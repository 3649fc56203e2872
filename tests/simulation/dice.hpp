#pragma once

#include <bycatch/time.hpp>

#include <cstdint>

namespace bycatch::simulation {

/// SplitMix64. The standard's distributions differ between libraries, and a seed must mean the same everywhere.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31U);
  }
  std::int64_t below(std::int64_t end) { return static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(end)); }
  bool one_in(std::int64_t cases) { return below(cases) == 0; }
  /// Below `2^bits`, with each order of magnitude about as likely as the others.
  std::int64_t skewed(int least_bits, int bits) {
    return below(std::int64_t{1} << (least_bits + below(bits - least_bits + 1)));
  }
  Duration up_to(Duration limit) { return Duration(below(limit.count())); }

 private:
  std::uint64_t state_;
};

}  // namespace bycatch::simulation
