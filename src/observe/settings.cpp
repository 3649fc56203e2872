#include "observe/settings.hpp"

#include "connectors/http/message.hpp"
#include "core/text.hpp"
#include "json/number.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace bycatch::observe {
namespace {

using enum Option::Type;

constexpr std::array<const char*, 3> severity_names = {"warning", "error", "critical"};
constexpr std::array<const char*, 3> channel_kinds = {"slack", "pagerduty", "webhook"};

struct RuleKey {
  const char* name;
  Rule Rules::* rule;
  const char* doc;
};
constexpr std::array<RuleKey, 7> rule_keys{{
    {"dead_letters", &Rules::dead_letters, "More than `over` new dead letters within `window`."},
    {"error_spike", &Rules::error_spike, "The share of dead letters in `window` is `over` times what it was before."},
    {"backlog", &Rules::backlog, "More than `over` pending records, for all of `window`."},
    {"system_errors", &Rules::system_errors,
     "More than `over` failures that bad input does not explain, within `window`."},
    {"outage", &Rules::outage, "A breaker has been open for `window`."},
    {"poison_group", &Rules::poison_group, "A group of poison letters is open; one alert for each."},
    {"failure", &Rules::failure, "A fatal error stopped the run."},
}};

Option severity_option(const char* doc, Severity usual) {
  return {.name = "severity",
          .doc = doc,
          .fallback = std::string(name_of(usual)),
          .choices = {severity_names.begin(), severity_names.end()}};
}

Severity severity_of(const Setting& given, Severity usual) {
  const auto* const found = std::ranges::find(severity_names, given.text);
  return found != severity_names.end() ? static_cast<Severity>(found - severity_names.begin()) : usual;
}

Option rule_option(const RuleKey& key) {
  const Rule usual = Rules().*key.rule;
  Option option{.name = key.name,
                .type = object,
                .doc = key.doc,
                .keys = {{"enabled", boolean, "A bare `off` stands for `{enabled: false}`.", false, "true"}},
                .shorthand = "enabled"};
  if (usual.over != 0) option.keys.push_back({"over", integer, "", false, std::to_string(usual.over)});
  if (const auto minutes = usual.window / std::chrono::minutes(1))
    option.keys.push_back({"window", duration, "", false, fmt::format("{}m", minutes)});
  option.keys.push_back(severity_option("", usual.severity));
  return option;
}

const Option& channel_option() {
  static const Option option{
      .type = object,
      .keys = {
          {"name", text, "Names the channel in logs.", true},
          severity_option("It gets the alerts of this severity and above.", Severity::warning),
          {.name = "slack",
           .type = object,
           .doc = "Posts to Slack.",
           .keys = {{"url", text, "Of an incoming webhook.", true}},
           .shorthand = "url"},
          {.name = "pagerduty",
           .type = object,
           .doc = "Triggers and resolves incidents through the Events API v2.",
           .keys = {{"routing_key", text, "The integration's key.", true},
                    {"url", text, "Another region has another.", false, "https://events.pagerduty.com/v2/enqueue"}},
           .shorthand = "routing_key"},
          {.name = "webhook",
           .type = object,
           .doc = "Posts each alert and each resolution as JSON.",
           .keys = {{"url", text, "Where to.", true},
                    {.name = "headers", .type = map, .doc = "Sent with each.", .element = any_text}},
           .shorthand = "url"}}};
  return option;
}

Channel channel_of(const Setting& given, Problems& problems) {
  Channel channel{.name = given["name"].text, .least_severity = severity_of(given["severity"], Severity::warning)};
  const auto is_given = [&](const char* kind) { return given[kind].kind != Setting::Kind::absent; };
  if (std::ranges::count_if(channel_kinds, is_given) != 1) {
    if (!given.is_broken)
      problems.add(given.place, "a channel needs exactly one of `slack`, `pagerduty` and `webhook`");
    return channel;
  }
  const auto* const kind = std::ranges::find_if(channel_kinds, is_given);
  channel.kind = static_cast<Channel::Kind>(kind - channel_kinds.begin());
  const Setting& target = given[*kind];
  channel.url = trim(target["url"].text);
  channel.routing_key = trim(target["routing_key"].text);
  if (target["url"].is_set() && !channel.url.starts_with("https://") && !channel.url.starts_with("http://"))
    problems.add(target["url"].place, "`url` must start with https:// or http://");
  for (const Setting& header : target["headers"].children) {
    channel.headers.push_back(http::header_line(header.key, trim(header.text)));
    if (channel.headers.back().find_first_of("\r\n") != std::string::npos)
      problems.add(header.place, "a header cannot hold a line end");
  }
  return channel;
}

/// `9464`, `:9464`, `0.0.0.0:9464` or `[::1]:9464`.
std::optional<Address> address_of(const Setting& listen, Problems& problems) {
  if (!listen.is_set()) return std::nullopt;
  const std::size_t colon = listen.text.rfind(':');
  std::string host = colon == std::string::npos ? "" : listen.text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const std::int64_t port = json::to_int64(listen.text.substr(colon + 1)).value_or(0);
  if (port < 1 || port > 65535) problems.add(listen.place, "`listen` must be HOST:PORT, such as 127.0.0.1:9464");
  return Address{host.empty() ? "127.0.0.1" : host, static_cast<int>(port)};
}

}  // namespace

std::string_view name_of(Severity severity) { return severity_names.at(std::to_underlying(severity)); }

Option alerts_option() {
  Option rules{.name = "rules", .type = object, .doc = "Beside the tiers of `thresholds`. All are on by default."};
  for (const RuleKey& key : rule_keys) rules.keys.push_back(rule_option(key));
  return {.name = "alerts",
          .type = object,
          .doc = "Who is told when something is wrong.",
          .keys = {{.name = "channels", .type = list, .doc = "Where alerts go.", .element = channel_option}, rules}};
}

Option metrics_option() {
  return {.name = "metrics",
          .type = object,
          .doc = "How the run can be watched.",
          .keys = {{.name = "prometheus",
                    .type = object,
                    .doc = "Serves /metrics, /healthz and /readyz.",
                    .keys = {{"listen", text, "With no host, it listens on loopback.", false, "127.0.0.1:9464"}},
                    .shorthand = "listen"}}};
}

void drop_secrets(Setting& channel) {
  for (const char* kind : channel_kinds) {
    if (Setting* const target = channel.find(kind))
      *target = {.kind = Setting::Kind::scalar, .text = "https://", .place = target->place, .key = kind};
  }
}

Settings settings_of(const Setting& root, Problems& problems) {
  Settings settings{.metrics = address_of(root["metrics"]["prometheus"]["listen"], problems)};
  for (const RuleKey& key : rule_keys) {
    const Setting& given = root["alerts"]["rules"][key.name];
    Rule& rule = settings.rules.*key.rule;
    rule = {given["enabled"].boolean().value_or(true), given["over"].integer().value_or(rule.over),
            given["window"].duration().value_or(rule.window), severity_of(given["severity"], rule.severity)};
  }
  for (const Setting& given : root["alerts"]["channels"].children) {
    if (std::ranges::count(settings.channels, given["name"].text, &Channel::name) > 0 && given["name"].is_set())
      problems.add(given["name"].place, "another channel has this name");
    settings.channels.push_back(channel_of(given, problems));
  }
  return settings;
}

}  // namespace bycatch::observe
