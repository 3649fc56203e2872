#include "observe/lookout.hpp"

#include "core/error_rate.hpp"
#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bycatch::observe {
namespace {

constexpr const char* dead_letters_key = "dead_letters";
constexpr const char* system_key = "system";
constexpr const char* backlog_key = "backlog";
constexpr const char* failure_key = "failure";
constexpr std::string_view poison_prefix = "poison/";
constexpr const char* so_paused = ", so the pipeline has paused";
constexpr std::ptrdiff_t max_poison_alerts = 10;

double share_of(std::int64_t part, std::int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

void add(Findings& findings, const std::string& key, const char* title, Severity severity, const std::string& line) {
  Alert& alert = findings.firing.try_emplace(key, key, severity, title).first->second;
  alert.severity = std::max(alert.severity, severity);
  alert.details += line + "\n";
}

std::string group_line(const Report::Group& group) {
  return fmt::format("{} in group {}, at {}: {}", count_text(group.count, "open letter"), group.cause->group,
                     group.cause->step, shorten(group.cause->pattern, 300));
}

bool has_ended_for(const Report& report, std::string_view type) { return report.error && report.error->type == type; }

/// In the words of `status`, whose figures are those of the moment of the pause.
std::optional<std::string> threshold_pause(const Vitals& vitals) {
  if (has_ended_for(vitals.report, "error_rate")) return vitals.report.error.value().message;
  return vitals.pause && vitals.pause->is_for_error_rate ? std::optional(vitals.reason) : std::nullopt;
}

/// Too few records for the thresholds, perhaps. Poison has an alert of its own.
bool is_all_invalid(const Report& report) {
  return report.state == RunState::finished && report.judged_records > 0 &&
         report.judged_dead == report.judged_records && std::ranges::any_of(report.groups, [](const auto& entry) {
           return entry.second.cause->category == Category::validation;
         });
}

}  // namespace

Lookout::Lookout(const Rules& rules, const Reading& start, const std::vector<Sample>& history, bool has_source)
    : rules_(rules), has_source_(has_source), start_(totals_of(start)), totals_{start_} {
  for (const Sample& sample : history) {
    earlier_.records += sample.records;
    earlier_.dead += sample.dead;
  }
}

Findings Lookout::look(const Reading& reading, const AlertBook& book) {
  remember(reading);
  Findings findings;
  const Vitals& vitals = reading.vitals;
  findings.is_flowing = has_source_ && vitals.outages.empty() &&
                        (vitals.activity == Vitals::Activity::running || vitals.report.state == RunState::finished);
  check_dead_letters(reading, book, findings);
  check_renewed_pause(reading, findings);
  check_system(reading, findings);
  check_backlog(reading, book, findings);
  check_poison(reading, book, findings);
  check_failure(reading, findings);
  return findings;
}

Lookout::Totals Lookout::totals_of(const Reading& reading) {
  const Report& report = reading.vitals.report;
  return {reading.at, report.judged_records, report.judged_dead, report.system_errors};
}

void Lookout::remember(const Reading& reading) {
  totals_.push_back(totals_of(reading));
  const Duration longest =
      std::max({rules_.dead_letters.window, rules_.error_spike.window, rules_.system_errors.window});
  while (totals_.size() > 2 && totals_[1].at <= reading.at - longest) totals_.pop_front();
}

const Lookout::Totals& Lookout::totals_before(Duration window) const {
  const auto after = std::ranges::upper_bound(totals_, totals_.back().at - window, {}, &Totals::at);
  return after == totals_.begin() ? *after : *std::prev(after);
}

Lookout::Totals Lookout::gain_within(Duration window) const {
  const Totals& now = totals_.back();
  const Totals& then = totals_before(window);
  return {now.at, now.records - then.records, now.dead - then.dead, now.system_errors - then.system_errors};
}

void Lookout::check_dead_letters(const Reading& reading, const AlertBook& book, Findings& findings) const {
  using Tier = ErrorRate::Tier;
  const Vitals& vitals = reading.vitals;
  const Report& report = vitals.report;
  const bool is_paused = vitals.activity == Vitals::Activity::paused || vitals.activity == Vitals::Activity::pausing;
  // Once every letter has been dealt with, what the windows still hold is past.
  const bool is_cleared = reading.open_groups && reading.open_groups->empty();
  if (is_cleared && !is_paused) return;
  const auto found = [&](Severity severity, const std::string& line) {
    add(findings, dead_letters_key, "records are becoming dead letters", severity, line);
  };

  const Tier tier = ErrorRate::tier_of(rules_.thresholds, report.recent_records, report.recent_dead);
  if (const auto reason = threshold_pause(vitals)) {
    found(Severity::critical, *reason + so_paused);
  } else if (tier != Tier::normal) {
    found(tier == Tier::warn ? Severity::warning : Severity::error,
          fmt::format("{:.1f}% of the last {} are dead letters",
                      100 * share_of(report.recent_dead, report.recent_records),
                      count_text(report.recent_records, "record")));
  } else if (rules_.thresholds.alert && is_all_invalid(report)) {
    found(Severity::error,
          fmt::format("Every record of this run is a dead letter: {} in all", with_commas(report.judged_dead)));
  }
  if (const Rule& rule = rules_.dead_letters; rule.is_on && gain_within(rule.window).dead > rule.over) {
    found(rule.severity, fmt::format("{} within {}", count_text(gain_within(rule.window).dead, "dead letter"),
                                     duration_text(rule.window)));
  }
  if (const auto line = spike()) found(rules_.error_spike.severity, *line);

  const bool has_proof = report.state == RunState::finished || reading.at - start_.at >= rules_.dead_letters.window;
  const bool is_undecided = is_paused || !has_proof || report.judged_records == 0;
  // An undecided incident keeps its words, which must not go on telling of a pause.
  const auto open = book.incidents.find(dead_letters_key);
  if (findings.firing.empty() && is_undecided && findings.is_flowing && open != book.incidents.end() &&
      open->second.alert.details.contains(so_paused)) {
    found(Severity::error, "The pipeline runs again, but its dead letters are still open");
  }
  if (!findings.firing.contains(dead_letters_key)) {
    if (is_undecided) findings.undecided.insert(dead_letters_key);
  } else if (reading.open_groups && !reading.open_groups->empty()) {
    found(Severity::warning, "Most: " + group_line(reading.open_groups->front()));
  }
}

void Lookout::check_renewed_pause(const Reading& reading, Findings& findings) {
  const Vitals& vitals = reading.vitals;
  if (vitals.activity == Vitals::Activity::pausing) return;
  const bool is_paused = vitals.activity == Vitals::Activity::paused && threshold_pause(vitals);
  const std::int64_t records = vitals.report.judged_records;
  if (is_paused && paused_after_.value_or(records) != records) findings.renewed.insert(dead_letters_key);
  paused_after_ = is_paused ? std::optional(records) : std::nullopt;
}

std::optional<std::string> Lookout::spike() const {
  const Rule& rule = rules_.error_spike;
  const Totals recent = gain_within(rule.window);
  const Totals& before = totals_before(rule.window);
  const std::int64_t base_records = earlier_.records + before.records - start_.records;
  const std::int64_t base_dead = earlier_.dead + before.dead - start_.dead;
  const std::int64_t enough = std::max<std::int64_t>(rules_.thresholds.min_records, 1);
  if (!rule.is_on || recent.dead < least_spike || base_records < enough) return std::nullopt;
  // A spotless past counts as one failure, so that a short one proves little.
  const double baseline = share_of(std::max<std::int64_t>(base_dead, 1), base_records);
  const double share = share_of(recent.dead, recent.records);
  if (share < static_cast<double>(rule.over) * baseline) return std::nullopt;
  return fmt::format("The error rate is {:.3g}%, where it is usually {:.3g}%", 100 * share,
                     100 * share_of(base_dead, base_records));
}

void Lookout::check_system(const Reading& reading, Findings& findings) const {
  const Report& report = reading.vitals.report;
  // Each record has its verdict, so nothing is failing any more.
  if (report.state == RunState::finished && has_source_) return;
  const auto found = [&](Severity severity, const std::string& line) {
    add(findings, system_key, "a step or a service is failing", severity, line);
  };
  if (const Rule& rule = rules_.outage; rule.is_on && has_ended_for(report, "outage")) {
    found(Severity::critical, report.error.value().message + "; the run has stopped");
  } else if (rule.is_on && report.state == RunState::running) {
    for (const Circuits::Outage& outage : reading.vitals.outages) {
      if (outage.lasted < rule.window && !outage.is_over_limit) continue;
      found(outage.is_over_limit ? Severity::critical : rule.severity,
            fmt::format("Waiting for {} since {} ago: {}", outage.stage, duration_text(outage.lasted), outage.cause));
    }
  }
  const Rule& rule = rules_.system_errors;
  if (const std::int64_t count = gain_within(rule.window).system_errors; rule.is_on && count > rule.over)
    found(rule.severity, fmt::format("{} within {}", count_text(count, "system error"), duration_text(rule.window)));
  if (reading.at - start_.at < rule.window || !reading.vitals.outages.empty()) findings.undecided.insert(system_key);
}

void Lookout::check_backlog(const Reading& reading, const AlertBook& book, Findings& findings) {
  const Rule& rule = rules_.backlog;
  const std::int64_t pending = reading.vitals.backlog();
  if (reading.vitals.report.state == RunState::failed) findings.undecided.insert(backlog_key);
  if (!rule.is_on || pending <= rule.over) return backlog_since_.reset();
  if (!backlog_since_) backlog_since_ = reading.at;
  if (reading.at - *backlog_since_ < rule.window && !book.incidents.contains(backlog_key)) return;
  add(findings, backlog_key, "the backlog is not clearing", rule.severity,
      fmt::format("{}; it has been over {} for {} or more", count_text(pending, "waiting record"),
                  with_commas(rule.over), duration_text(rule.window)));
}

void Lookout::check_poison(const Reading& reading, const AlertBook& book, Findings& findings) const {
  std::ptrdiff_t alerts = 0;
  for (const auto& [key, incident] : book.incidents) {
    if (!key.starts_with(poison_prefix)) continue;
    ++alerts;
    if (!reading.open_groups) findings.undecided.insert(key);
  }
  if (!reading.open_groups || !rules_.poison_group.is_on) return;
  int others = 0;
  for (const Report::Group& group : *reading.open_groups) {
    if (group.cause->category != Category::poison) continue;
    const std::string key = std::string(poison_prefix) + group.cause->group;
    const bool has_own_alert = book.incidents.contains(key) || alerts++ < max_poison_alerts;
    has_own_alert ? add(findings, key, "a new kind of poison record", rules_.poison_group.severity, group_line(group))
                  : void(++others);
  }
  if (others == 0) return;
  add(findings, std::string(poison_prefix) + "others", "more kinds of poison record", rules_.poison_group.severity,
      count_text(others, "further group"));
}

void Lookout::check_failure(const Reading& reading, Findings& findings) const {
  const Report& report = reading.vitals.report;
  if (report.state == RunState::failed && rules_.failure.is_on) {
    // The message may quote a reply, and that a record.
    const Error& error = report.error.value();
    add(findings, failure_key, "the run has failed", rules_.failure.severity,
        shorten(error.pattern.empty() ? error.message : error.pattern, 1000));
  }
  const bool has_recovered = report.state == RunState::finished || report.judged_records > start_.records;
  if (!has_source_ || !has_recovered) findings.undecided.insert(failure_key);
}

}  // namespace bycatch::observe
