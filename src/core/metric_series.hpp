#pragma once

#include <bycatch/error.hpp>

#include <map>
#include <span>
#include <vector>

namespace bycatch {

/// One metric with one set of labels, as it stands.
struct Series {
  enum class Kind : std::uint8_t { gauge, counter, histogram };

  std::string name{};  ///< Without `bycatch_`.
  std::string help{};
  Kind kind = Kind::gauge;
  std::map<std::string, std::string> labels{};
  double value = 0;                    ///< Of a histogram: the sum of its samples.
  std::vector<double> bounds{};        ///< Between a histogram's buckets.
  std::vector<std::int64_t> counts{};  ///< In each bucket.
  Time since{};                        ///< When a counter or a histogram was at zero.
};

/// A service that takes metrics.
class MetricsTarget {
 public:
  /// Between two points of a series.
  static constexpr Duration least_gap = std::chrono::seconds(5);

  virtual ~MetricsTarget() = default;
  /// Whether it would take such a series. An error that may pass is a `setback_error`.
  virtual Result<> check(const Series& series) = 0;
  /// One point of each. It takes a few seconds at most.
  virtual Result<> send(std::span<const Series> all, Time at) = 0;
};

// How Cloud Monitoring knows a series. Its exporter and its alert policies must agree on these.
inline constexpr const char* cloud_metric_prefix = "custom.googleapis.com/bycatch/";
inline constexpr const char* cloud_resource_type = "generic_task";

}  // namespace bycatch
