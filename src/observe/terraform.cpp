#include "observe/terraform.hpp"

#include "core/hash.hpp"
#include "core/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace bycatch::observe {
namespace {

/// In quotes, and never a template.
std::string hcl_text(std::string_view bytes) {
  const std::string text = to_text(bytes);
  std::string out = "\"";
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (static_cast<unsigned char>(c) < ' ' || ((c == '$' || c == '%') && text[at + 1] == '{')) {
      out += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      if (c == '"' || c == '\\') out += '\\';
      out += c;
    }
  }
  return out + '"';
}

/// It stays the same when channels are added or moved, and differs for names that differ only in punctuation.
std::string identifier_of(const Channel& channel) {
  std::string name = channel.name;
  std::ranges::replace_if(name, [](char c) { return !is_letter(c) && !is_digit(c) && c != '_'; }, '_');
  if (name == channel.name && !name.empty() && is_letter(name.front())) return name;
  return fmt::format("channel_{}_{}", name, hex_of(hash_of(channel.name)).substr(0, 6));
}

/// Cloud Monitoring takes whole minutes, and looks back a day at most.
std::string whole_minutes(Duration duration, std::int64_t least) {
  const std::int64_t minutes = std::chrono::ceil<std::chrono::minutes>(duration).count();
  return fmt::format("\"{}s\"", 60 * std::clamp<std::int64_t>(minutes, least, 24L * 60));
}

struct Condition {
  const char* metric;
  double over = 0;
  Duration lasting{};
  /// For a counter: its gain within this time counts, over all copies. Of a gauge, the highest copy's value does.
  std::optional<Duration> window{};
};

class Module {
 public:
  Module(const std::string& pipeline_name, const Settings& settings)
      : pipeline_name_(pipeline_name), channels_(settings.channels), export_(settings.exported.value_or(Export())) {
    out_ = R"(terraform {
  required_providers {
    google = {
      source = "hashicorp/google"
    }
  }
}
)";
    add_variable("project", "The project that gets the pipeline's metrics.",
                 export_.project.empty() ? "" : fmt::format("  default     = {}\n", hcl_text(export_.project)));
    for (const Channel& channel : channels_) add_channel(channel);
  }

  void add_policy(const char* name, const Rule& rule, const std::string& summary, const std::vector<Condition>& all) {
    if (!rule.is_on) return;
    std::vector<std::string> told;
    for (const Channel& channel : channels_) {
      if (channel.least_severity <= rule.severity)
        told.push_back(fmt::format("google_monitoring_notification_channel.{}.name", identifier_of(channel)));
    }
    constexpr std::array severities = {"WARNING", "ERROR", "CRITICAL"};
    out_ +=
        fmt::format(R"(
resource "google_monitoring_alert_policy" "{}" {{
  project               = var.project
  display_name          = {}
  severity              = "{}"
  combiner              = "{}"
  notification_channels = [{}]
  alert_strategy {{
    auto_close = {}
  }}
)",
                    name, hcl_text(pipeline_name_ + ": " + summary), severities.at(std::to_underlying(rule.severity)),
                    all.size() > 1 ? "AND_WITH_MATCHING_RESOURCE" : "OR", fmt::join(told, ", "),
                    whole_minutes(2 * export_.every, 30));
    for (const Condition& condition : all) add_condition(condition, /*is_by_copy=*/all.size() > 1);
    out_ += "}\n";
  }

  const std::string& text() const { return out_; }

 private:
  void add_variable(const std::string& name, const std::string& description, std::string_view more) {
    out_ += fmt::format("\nvariable \"{}\" {{\n  description = {}\n  type        = string\n{}}}\n", name,
                        hcl_text(description), more);
  }

  void add_channel(const Channel& channel) {
    const std::string id = identifier_of(channel);
    const auto variable = [&](const char* key, const char* what, bool is_secret) {
      add_variable(fmt::format("{}_{}", id, key), fmt::format("For the channel {}: {}.", channel.name, what),
                   is_secret ? "  sensitive   = true\n" : "");
      return fmt::format("{{\n    {1} = var.{0}_{1}\n  }}\n", id, key);
    };
    std::string body;
    if (channel.kind == Channel::Kind::slack) {
      body = "  labels = " + variable("channel_name", "its name in Slack, such as #alerts", false);
      body += "  sensitive_labels " + variable("auth_token", "the token of Slack's Google Cloud Monitoring app", true);
    } else if (channel.kind == Channel::Kind::pagerduty) {
      body = "  sensitive_labels " + variable("service_key", "the key of a PagerDuty integration", true);
    } else {
      body = "  labels = " + variable("url", "the webhook's URL", true);
    }
    constexpr std::array types = {"slack", "pagerduty", "webhook_tokenauth"};
    out_ += fmt::format(R"(
resource "google_monitoring_notification_channel" "{}" {{
  project      = var.project
  display_name = {}
  type         = "{}"
{}}}
)",
                        id, hcl_text(pipeline_name_ + ": " + channel.name), types.at(std::to_underlying(channel.kind)),
                        body);
  }

  void add_condition(const Condition& condition, bool is_by_copy) {
    const std::string filter =
        fmt::format(R"(metric.type = "{}{}" AND resource.type = "{}" AND metric.labels.pipeline = "{}")",
                    cloud_metric_prefix, condition.metric, cloud_resource_type, pipeline_name_);
    out_ += fmt::format(R"(  conditions {{
    display_name = "{0} over {1}"
    condition_threshold {{
      filter          = {2}
      comparison      = "COMPARISON_GT"
      threshold_value = {1}
      duration        = {3}
      aggregations {{
        alignment_period     = {4}
        per_series_aligner   = "{5}"
        cross_series_reducer = "{6}"
      }}
    }}
  }}
)",
                        condition.metric, condition.over, hcl_text(filter), whole_minutes(condition.lasting, 0),
                        whole_minutes(std::max(condition.window.value_or(Duration()), export_.every), 1),
                        condition.window ? "ALIGN_DELTA" : "ALIGN_MAX",
                        is_by_copy ? "REDUCE_NONE" : (condition.window ? "REDUCE_SUM" : "REDUCE_MAX"));
  }

  const std::string& pipeline_name_;
  const std::vector<Channel>& channels_;
  Export export_;
  std::string out_;
};

}  // namespace

std::string terraform_policies(const std::string& pipeline_name, const Settings& settings) {
  Module policies(pipeline_name, settings);
  const Rules& rules = settings.rules;
  const Thresholds& tiers = rules.thresholds;
  for (const auto& [name, share, severity] : {std::tuple("error_rate_warning", tiers.warn, Severity::warning),
                                              {"error_rate_high", tiers.alert, Severity::error},
                                              {"error_rate_critical", tiers.pause, Severity::critical}}) {
    policies.add_policy(
        name, {.is_on = share.has_value(), .severity = severity},
        fmt::format("over {:g}% of records are dead letters", 100 * share.value_or(0)),
        {{"error_ratio", share.value_or(0)}, {"window_records", static_cast<double>(tiers.min_records - 1)}});
  }
  const auto add_count = [&](const char* name, const Rule& rule, const char* metric, const char* what) {
    policies.add_policy(name, rule, fmt::format("over {} {} within {}", rule.over, what, duration_text(rule.window)),
                        {{.metric = metric, .over = static_cast<double>(rule.over), .window = rule.window}});
  };
  add_count("dead_letters", rules.dead_letters, "dead_letters_total", "dead letters");
  add_count("system_errors", rules.system_errors, "system_errors_total", "system errors");
  policies.add_policy("backlog", rules.backlog, fmt::format("over {} records are pending", rules.backlog.over),
                      {{"backlog_records", static_cast<double>(rules.backlog.over), rules.backlog.window}});
  policies.add_policy("outage", rules.outage, "it waits for a service", {{"breaker_open", 0, rules.outage.window}});
  policies.add_policy("poison_group", rules.poison_group, "poison letters are open", {{"open_poison_groups"}});
  policies.add_policy("failure", rules.failure, "a fatal error stopped the run", {{"failed"}});
  return policies.text();
}

}  // namespace bycatch::observe
