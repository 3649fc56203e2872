#include "observe/prometheus_rules.hpp"

#include "core/text.hpp"
#include "json/texts.hpp"

#include <fmt/format.h>

namespace bycatch::observe {
namespace {

std::string span(Duration duration) {
  return fmt::format("{}s", std::max<std::int64_t>(1, std::chrono::ceil<std::chrono::seconds>(duration).count()));
}

}  // namespace

std::string prometheus_rules(const std::string& pipeline_name, const Rules& rules) {
  std::string out = fmt::format("groups:\n  - name: {}\n    rules:\n", json::string_text("bycatch-" + pipeline_name));
  const auto add = [&](const char* name, const Rule& rule, const std::string& expression, const std::string& summary,
                       Duration lasting = {}) {
    if (!rule.is_on) return;
    out += fmt::format("      - alert: Bycatch{}\n        expr: {}\n", name, json::string_text(expression));
    if (lasting > Duration()) out += fmt::format("        for: {}\n", span(lasting));
    out += fmt::format("        labels: {{severity: {}}}\n        annotations: {{summary: {}}}\n",
                       name_of(rule.severity), json::string_text(pipeline_name + ": " + summary));
  };
  const auto metric = [&](const char* name, const char* more_labels = "") {
    return fmt::format("bycatch_{}{{pipeline=\"{}\"{}}}", name, pipeline_name, more_labels);
  };
  const auto gain = [&](const char* name, Duration window, const std::string& offset = {}) {
    return fmt::format("increase({}[{}]{})", metric(name), span(window), offset);
  };

  const Thresholds& tiers = rules.thresholds;
  for (const auto& [name, share, severity] : {std::tuple("ErrorRateWarning", tiers.warn, Severity::warning),
                                              {"ErrorRateHigh", tiers.alert, Severity::error},
                                              {"ErrorRateCritical", tiers.pause, Severity::critical}}) {
    add(name, {.is_on = share.has_value(), .severity = severity},
        fmt::format("{} > {:g} and {} >= {}", metric("error_ratio"), share.value_or(0), metric("window_records"),
                    tiers.min_records),
        fmt::format("over {:g}% of records are dead letters", 100 * share.value_or(0)));
  }
  const Rule& burst = rules.dead_letters;
  add("DeadLetters", burst, fmt::format("{} > {}", gain("dead_letters_total", burst.window), burst.over),
      fmt::format("over {} dead letters within {}", burst.over, duration_text(burst.window)));

  const Rule& spike = rules.error_spike;
  const std::string before = " offset " + span(spike.window);
  constexpr Duration day = std::chrono::days(1);
  add("ErrorSpike", spike,
      fmt::format("{0} / {1} >= {2} * clamp_min({3}, 1) / {4} and {0} >= {5} and {4} >= {6}",
                  gain("dead_letters_total", spike.window), gain("verdicts_total", spike.window), spike.over,
                  gain("dead_letters_total", day, before), gain("verdicts_total", day, before), least_spike,
                  tiers.min_records),
      fmt::format("the error rate is {} times its baseline", spike.over));

  add("Backlog", rules.backlog, fmt::format("{} > {}", metric("backlog_records"), rules.backlog.over),
      fmt::format("over {} records are pending", rules.backlog.over), rules.backlog.window);
  const Rule& system = rules.system_errors;
  add("SystemErrors", system, fmt::format("{} > {}", gain("system_errors_total", system.window), system.over),
      fmt::format("over {} system errors within {}", system.over, duration_text(system.window)));
  add("Outage", rules.outage, metric("breaker_open") + " == 1", "waiting for {{ $labels.step }}", rules.outage.window);
  add("NewPoisonGroup", rules.poison_group, fmt::format("{0} unless {0} offset 1h", metric("open_poison_letters")),
      "a new kind of poison record, in group {{ $labels.group }}");
  add("NotRunning", rules.failure, fmt::format("absent({})", metric("records_read_total")),
      "it is not running, or cannot be scraped", std::chrono::minutes(5));
  return out;
}

}  // namespace bycatch::observe
