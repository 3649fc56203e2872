#pragma once

#include <bycatch/error.hpp>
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

/// What a service asked for with `Retry-After`. Up to a minute is always granted; more is cut to `retry.max`.
inline Duration asked_wait(const Retry& retry, const Error& error) {
  return error.retry_after <= std::chrono::minutes(1) ? error.retry_after : std::min(error.retry_after, retry.max);
}

}  // namespace bycatch
