#pragma once

#include "core/metric_series.hpp"
#include "observe/alert.hpp"
#include "options/option.hpp"

#include <bycatch/policies.hpp>

namespace bycatch::observe {

struct Rule {
  bool is_on = true;
  std::int64_t over = 0;
  Duration window{};
  Severity severity = Severity::warning;
};

/// Fewer dead letters are no spike but chance, whatever their share.
inline constexpr std::int64_t least_spike = 10;

struct Rules {
  Thresholds thresholds{};
  Rule dead_letters{.over = 100, .window = std::chrono::minutes(5)};
  Rule error_spike{.over = 10, .window = std::chrono::minutes(1)};
  Rule backlog{.over = 10'000, .window = std::chrono::minutes(10)};
  Rule system_errors{.over = 5, .window = std::chrono::minutes(1)};
  Rule outage{.window = std::chrono::minutes(1), .severity = Severity::error};
  Rule poison_group{.severity = Severity::error};
  Rule failure{.severity = Severity::critical};
};

struct Channel {
  enum class Kind : std::uint8_t { slack, pagerduty, webhook };

  std::string name;
  Kind kind = Kind::webhook;
  Severity least_severity = Severity::warning;
  // Secrets, all three.
  std::string url{};
  std::string routing_key{};
  std::vector<std::string> headers{};
};

struct Address {
  std::string host;
  int port = 0;
};

/// Where metrics are sent, and how often.
struct Export {
  Duration every = std::chrono::minutes(1);
  std::string project{};  ///< Empty if it came from the environment, and so may not be shown.
  std::function<std::unique_ptr<MetricsTarget>()> open{};
};

struct Settings {
  Rules rules{};
  std::vector<Channel> channels{};
  std::optional<Address> metrics{};
  std::optional<Export> exported{};
};

Option alerts_option();
Option metrics_option();
/// Puts a stand-in for the address and the keys of a channel that is not yet validated.
void drop_secrets(Setting& channel);
/// From a validated pipeline file.
Settings settings_of(const Setting& root, Problems& problems);

}  // namespace bycatch::observe
