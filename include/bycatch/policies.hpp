#pragma once

#include <bycatch/time.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>

namespace bycatch {

/// How often a record is tried after retryable errors. The waits double from `base` up to `max`, with jitter.
struct Retry {
  int attempts = 5;  ///< In all, the first included.
  Duration base = std::chrono::seconds(1);
  Duration max = std::chrono::seconds(60);
  Duration outage_limit = std::chrono::minutes(15);  ///< An outage that lasts longer pauses the run.
};

/// One step's departures from the pipeline's `Retry`.
struct RetryOverride {
  std::optional<int> attempts{};
  std::optional<Duration> base{};
  std::optional<Duration> max{};
  std::optional<Duration> outage_limit{};

  Retry over(const Retry& usual) const {
    return {attempts.value_or(usual.attempts), base.value_or(usual.base), max.value_or(usual.max),
            outage_limit.value_or(usual.outage_limit)};
  }
};

/// Shares of dead letters, from 0 to 1, among the records of the last `window`. An empty tier is off.
struct Thresholds {
  std::optional<double> warn = 0.02;
  std::optional<double> alert = 0.05;
  std::optional<double> pause = 0.10;  ///< Stops the run; running again continues.
  Duration window = std::chrono::minutes(5);
  std::int64_t min_records = 1000;
};

struct Limits {
  std::size_t record_bytes = std::size_t{16} << 20U;   ///< A longer record is a dead letter.
  int depth = 512;                                     ///< So is JSON that is nested deeper.
  std::size_t memory_bytes = std::size_t{256} << 20U;  ///< Sizes the queues.
  /// In a durable run, a C++ step that spends longer on one record is taken to hang.
  Duration record_time = std::chrono::seconds(60);
};

}  // namespace bycatch
