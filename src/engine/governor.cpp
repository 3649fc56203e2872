#include "engine/governor.hpp"

#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bycatch {
namespace {

using namespace std::chrono_literals;
using Tier = ErrorRate::Tier;

/// How long a drain waits for calls that were sent.
constexpr Duration drain_grace = 10s;

}  // namespace

Governor::Governor(const Pipeline& pipeline, const Surroundings& surroundings, Crew& crew)
    : around_(surroundings),
      crew_(crew),
      controls_(surroundings.controls != nullptr ? *surroundings.controls : own_controls_),
      pauses_in_place_(surroundings.controls != nullptr && pipeline.pauses_in_place()),
      membership_(surroundings.assignment != nullptr ? pipeline.source->membership() : nullptr) {
  thresholds_ = pipeline.thresholds_in_force();
  error_rate_ = ErrorRate(thresholds_);
  if (const auto& so_far = surroundings.so_far) {
    error_rate_.add(around_.clock.steady(), so_far->recent_records, so_far->recent_dead);
    judged_records_ = so_far->judged_records;
    judged_dead_ = so_far->judged_dead;
    reported_tier_ = std::min(error_rate_.tier(), Tier::alert);
    tier_reported_at_ = around_.clock.steady();
  }
}

void Governor::review() {
  const Controls::Stop wanted = controls_.stop_wanted();
  if (wanted == Controls::Stop::cancel && stop_ == RunState::drained) stop_.reset();
  if (wanted != Controls::Stop::none) stop(wanted == Controls::Stop::cancel ? RunState::cancelled : RunState::drained);
  if (membership_ != nullptr && membership_->has_changed()) stop(RunState::drained);
  review_pause();
  review_outages();

  using enum Batch::Patience;
  const bool gives_up = stop_ == RunState::cancelled || stop_ == RunState::failed ||
                        (stop_ && around_.clock.steady() - stopped_at_ >= drain_grace);
  crew_.patience = gives_up ? none : (stop_ || is_paused() ? send_no_more : usual);
}

void Governor::review_pause() {
  auto [wanted, was_resumed] = controls_.take_pause_news();
  if (was_resumed) {
    around_.context.notify("note: resumed");
    error_rate_ = ErrorRate(thresholds_);
    reported_tier_ = Tier::normal;
    crew_.circuits.restart_outages();
  }
  if (wanted && (was_resumed || !pause_)) around_.context.notify("paused: " + wanted->reason);
  pause_ = std::move(wanted);
}

void Governor::review_outages() {
  circuits_ = crew_.circuits.view();
  if (circuits_.outages.empty()) {
    if (const auto ended = std::exchange(reported_outage_, {}))
      around_.context.notify(
          fmt::format("note: going on, after waiting {} for `{}`", duration_text(ended->lasted), ended->stage));
    return;
  }
  const Circuits::Outage& outage = circuits_.outages.front();
  if (is_paused() || stop_) return;
  if (outage.is_over_limit && !pauses_in_place_) {
    stop(RunState::paused,
         Error{Category::fatal, "outage",
               outage.text() +
                   (outage.is_certain
                        ? ""
                        : "\n  if the records are at fault, make that error `poison` in the step's `errors`")});
    return;
  }
  // One that is over before its first probe is not worth a word.
  if (!reported_outage_ && outage.failed_probes == 0 && outage.lasted < 1s) return;
  if (!reported_outage_ || reported_outage_->is_over_limit != outage.is_over_limit)
    around_.context.notify(outage.text() + "; waiting for it");
  reported_outage_ = outage;
}

void Governor::drop_suspicions() {
  crew_.circuits.drop_suspicions();
  const auto is_reported_and_dropped = [&](const Circuits::Outage& outage) {
    return outage.may_be_dropped && reported_outage_ && reported_outage_->stage == outage.stage;
  };
  if (std::ranges::none_of(circuits_.outages, is_reported_and_dropped)) return;
  if (const auto dropped = std::exchange(reported_outage_, {})) {
    around_.context.notify(
        fmt::format("no untried record is left to test `{}` with, so attempts count again", dropped->stage));
  }
}

void Governor::note_verdicts(const Ledger& ledger) {
  const Duration now = around_.clock.steady();
  const std::int64_t records = ledger.written + ledger.filtered + ledger.dead;
  judged_records_ += records;
  judged_dead_ += ledger.dead;
  error_rate_.add(now, records, ledger.dead);
  const Tier tier = error_rate_.tier();
  // A share that hovers around a threshold is reported once in a window.
  if (tier < reported_tier_ && now - tier_reported_at_ >= thresholds_.window) reported_tier_ = tier;
  if (tier <= reported_tier_ || stop_ || records == 0) return;
  reported_tier_ = tier;
  tier_reported_at_ = now;
  const auto passed = [&](const char* name, std::optional<double> threshold) {
    return fmt::format("{:.1f}% of the last {} records are dead letters, over the {} threshold of {:g}%",
                       100 * error_rate_.share(), error_rate_.records(), name, 100 * threshold.value_or(0));
  };
  if (tier != Tier::pause) {
    around_.context.notify(tier == Tier::warn ? passed("warn", thresholds_.warn) : passed("alert", thresholds_.alert));
  } else if (pauses_in_place_) {
    controls_.pause({.reason = passed("pause", thresholds_.pause), .is_for_error_rate = true});
  } else {
    stop(RunState::paused, Error{Category::fatal, "error_rate", passed("pause", thresholds_.pause)});
  }
}

void Governor::fail(Error error) {
  if (stop_ == RunState::failed) return;
  stop_.reset();
  stop(RunState::failed, std::move(error));
  crew_.patience = Batch::Patience::none;
}

void Governor::stop(RunState state, std::optional<Error> cause) {
  if (stop_) return;
  stop_ = state;
  error_ = std::move(cause);
  stopped_at_ = around_.clock.steady();
}

void Governor::describe(Report& report) const {
  report.state = stop_.value_or(RunState::running);
  report.error = error_;
  report.judged_records = judged_records_;
  report.judged_dead = judged_dead_;
  report.recent_records = error_rate_.records();
  report.recent_dead = error_rate_.dead();
}

void Governor::describe(Vitals& vitals, bool is_settled) {
  using enum Vitals::Activity;
  describe(vitals.report);
  vitals.taken_at = around_.clock.steady();
  vitals.outages = circuits_.outages;
  vitals.activity = running;
  const Membership::Health health = membership_ != nullptr ? membership_->health() : Membership::Health();
  vitals.lag = health.lag;
  if (health.trouble.empty()) source_was_well_at_ = vitals.taken_at;
  if (!health.trouble.empty())
    vitals.outages.push_back({.stage = "source",
                              .cause = health.trouble,
                              .is_certain = true,
                              .lasted = vitals.taken_at - source_was_well_at_});
  if (stop_) {
    vitals.activity = draining;
  } else if (pause_) {
    vitals.activity = is_settled ? paused : pausing;
    vitals.reason = pause_->reason;
    vitals.pause = pause_;
  } else if (!vitals.outages.empty()) {
    vitals.activity = vitals.outages.front().is_over_limit ? paused : waiting;
    vitals.reason = vitals.outages.front().text();
  }
}

}  // namespace bycatch
