#pragma once

#include <bycatch/policies.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace bycatch {

/// The wait after `failures` failed attempts: between half and all of the doubled, capped delay, as `random` decides.
inline Duration backoff(const Retry& retry, int failures, std::uint64_t random) {
  const double doubled = std::ldexp(static_cast<double>(retry.base.count()), std::min(failures - 1, 64));
  const double capped = std::min(doubled, static_cast<double>(retry.max.count()));
  const double share = 0.5 + std::ldexp(static_cast<double>(random), -65);
  return Duration(static_cast<std::int64_t>(capped * share));
}

}  // namespace bycatch
