#include "host/shift.hpp"

#include "host/disclosure.hpp"
#include "runner/exceptions.hpp"

#include <malloc.h>

namespace bycatch::host {
namespace {

using namespace std::chrono_literals;

Context context_of(const Pipeline& pipeline, const Options& options) {
  return {.files = &options.files,
          .state_dir = options.folder.path(),

          .limits = pipeline.limits,
          .notify = options.notify,
          .store_url = options.folder.store_url()};
}

bool is_setback(const Report& report) { return report.error && report.error->type == setback_error; }

}  // namespace

void announce(const Report& failure, const Pipeline& pipeline, const Options& options) {
  const Context context = context_of(pipeline, options);
  Controls controls;
  controls.publish({.report = failure});
  for (const Companion::Start& start : pipeline.companions) {
    try {
      const auto companion = start(
          {pipeline.name, context, controls, pipeline.source != nullptr, /*leads=*/true, /*is_for_failure=*/true});
      if (companion) companion->finish(failure);
    } catch (...) {  // NOLINT(bugprone-empty-catch): most likely the same failure, which is reported
    }
  }
}

Shift::Shift(const Pipeline& pipeline, const Options& options, const Supervision* supervision)
    : options_(options),
      supervision_(supervision),
      lifeline_(supervision != nullptr ? &supervision->lifeline : nullptr),
      so_far_(supervision != nullptr ? supervision->so_far : std::nullopt),
      pipeline_(pipeline),
      store_(options.folder.open_to_write(pipeline.name, clock_)),
      context_(context_of(pipeline, options)),
      controls_(options.drain),
      marks_(options.folder.path() + "/marks", pipeline.limits),
      guard_(marks_, pipeline.limits, lifeline_),
      switchboard_(pipeline_, options, controls_, lifeline_, so_far_.has_value()),
      membership_(pipeline_.source ? pipeline_.source->membership() : nullptr),
      setbacks_(pipeline.chain.retry, pipeline.chain.seed) {
  context_.is_restart = so_far_.has_value();
}

Shift::~Shift() {
  if (membership_ != nullptr) membership_->leave();
}

Report Shift::run() {
  Report report = run_term(pipeline_, {});
  for (;;) {
    if (is_setback(report)) {
      const std::optional<Report> end = wait_out(report);
      report = end ? *end : run_term(pipeline_, {});
    } else if (report.state == RunState::drained && controls_.begin_update()) {
      report = run_update();
    } else if (report.state == RunState::drained && controls_.stop_wanted() == Controls::Stop::none) {
      report = run_term(pipeline_, {});
    } else if (report.state == RunState::finished && stays_for_others(report)) {
      if (report.state == RunState::finished) report = run_term(pipeline_, {});
    } else {
      break;
    }
  }
  if (pipeline_.source) pipeline_.source->close();
  if (membership_ != nullptr) membership_->leave();
  if (report.state == RunState::finished) marks_.forget_all();
  if (report.error) report.error = with_stage_pattern(*report.error, pipeline_.chain);
  switchboard_.close(report);
  if (!companions_lead_) {
    companions_.clear();
    announce(report, pipeline_, options_);
  }
  for (const auto& companion : companions_) companion->finish(report);
  return report;
}

/// If the new pipeline cannot even start, the old one goes on.
Report Shift::run_update() {
  Pipeline next = switchboard_.update();
  next.source = pipeline_.source;
  const std::optional<Report> before = so_far_;
  bool has_started = false;
  companions_lead_.reset();
  Report report = run_term(next, [&] {
    has_started = true;
    switchboard_.answer_update(std::nullopt);
  });
  if (has_started) {
    pipeline_ = std::move(next);
    return report;
  }
  switchboard_.answer_update(report.error ? report.error->message : "the run is stopping");
  so_far_ = before;
  return run_term(pipeline_, {});
}

Report Shift::run_term(const Pipeline& pipeline, const std::function<void()>& on_start) {
  try {
    if (const std::optional<Report> end = wait_for_assignment()) return *end;
    if (!store_) store_ = options_.folder.open_to_write(pipeline.name, clock_);
  } catch (...) {
    Report report = so_far_.value_or(Report());
    report.state = RunState::failed;
    report.error = current_fatal_error();
    return report;
  }

#ifdef __GLIBC__
  // This term's threads may get other arenas, and what the last one freed would stay resident beside theirs.
  if (so_far_) ::malloc_trim(0);
#endif
  std::optional<Duration> started_at;
  const auto start = [&] {
    controls_.publish({.report = so_far_.value_or(Report())});
    start_companions(pipeline);
    if (options_.before_start && !so_far_) options_.before_start(*store_);
    if (supervision_ != nullptr && !so_far_) supervision_->hand_over({});
    if (on_start) on_start();
    started_at = clock_.steady();
  };
  Report report = run_pipeline(pipeline, {.store = *store_,
                                          .clock = clock_,
                                          .context = context_,
                                          .controls = &controls_,
                                          .sentry = &guard_,
                                          .on_progress = options_.on_progress,
                                          .on_committed = options_.on_committed,
                                          .on_report = supervision_ != nullptr ? supervision_->hand_over : nullptr,
                                          .before_start = start,
                                          .so_far = so_far_,
                                          .assignment = assignment_ ? &*assignment_ : nullptr,
                                          .source_is_open = source_is_open_});
  if (!started_at) return report;
  if (!is_setback(report) || report.this_run != so_far_.value_or(Report()).this_run ||
      clock_.steady() - *started_at > 1min) {
    setbacks_.note_successes(1, clock_.steady());
    reported_trouble_.clear();
  }
  so_far_ = report;
  source_is_open_ = report.state == RunState::drained;
  return report;
}

void Shift::start_companions(const Pipeline& pipeline) {
  const bool leads = !assignment_ || assignment_->leads || !store_->is_shared();
  if (companions_lead_ == leads) return;
  companions_lead_.reset();
  companions_.clear();
  for (const Companion::Start& start : pipeline.companions) {
    if (auto companion = start({pipeline.name, context_, controls_, pipeline.source != nullptr, leads}))
      companions_.push_back(std::move(companion));
  }
  companions_lead_ = leads;
}

std::optional<Report> Shift::wait_for_assignment() {
  if (membership_ == nullptr || (assignment_ && !membership_->has_changed())) return std::nullopt;
  source_is_open_ = false;
  const bool was_whole = !assignment_ || assignment_->is_whole;
  for (const Duration start = clock_.steady(); !(assignment_ = membership_->next_assignment(context_));) {
    const Duration lasted = clock_.steady() - start;
    const std::string trouble = membership_->health().trouble;
    if (auto end = while_waiting({.stage = "source",
                                  .cause = trouble,
                                  .is_over_limit = lasted >= pipeline_.chain.retry.outage_limit,
                                  .lasted = lasted})) {
      return end;
    }
  }
  if (was_whole && !assignment_->is_whole && !store_->is_shared()) {
    options_.notify(
        "other copies are in this group, but the store is this one's alone, so a record may be written twice; "
        "give them all one `store`");
  }
  return std::nullopt;
}

/// A copy that has done its share cannot tell whether the other shares have an owner, so one stays until it has them
/// all. One with no share gives the group a moment to hand it one. A request to stop replaces the report.
bool Shift::stays_for_others(Report& report) {
  if (!assignment_ || assignment_->is_whole || !store_->is_shared()) return false;
  for (const Duration start = clock_.steady(); !membership_->has_changed(); std::this_thread::sleep_for(50ms)) {
    const Duration lasted = clock_.steady() - start;
    if (!(assignment_->partitions.empty() && lasted < 5s) && !switchboard_.is_first_copy()) return false;
    if (const auto end = while_waiting({.stage = "source", .lasted = lasted})) {
      report = *end;
      break;
    }
  }
  return true;
}

std::optional<Report> Shift::wait_out(const Report& failed) {
  store_.reset();
  source_is_open_ = false;
  context_.is_restart = true;
  setbacks_.note_failure({Category::outage}, {}, clock_.steady());
  for (Duration now = clock_.steady(); now < setbacks_.next_probe(); now = clock_.steady()) {
    if (auto end = while_waiting({.stage = "connection",
                                  .cause = failed.error.value().message,
                                  .is_over_limit = setbacks_.is_over_limit(now),
                                  .lasted = now - setbacks_.opened_at()})) {
      return end;
    }
    std::this_thread::sleep_for(std::min<Duration>(setbacks_.next_probe() - now, 50ms));
  }
  return std::nullopt;
}

std::optional<Report> Shift::while_waiting(const Circuits::Outage& outage) {
  Report report = so_far_.value_or(Report());
  report.error.reset();
  report.state = RunState::running;
  if (!outage.cause.empty() && std::exchange(reported_trouble_, outage.cause) != outage.cause)
    options_.notify(outage.cause + "; trying again from the last commit");
  controls_.publish({.activity = outage.is_over_limit ? Vitals::Activity::paused : Vitals::Activity::waiting,
                     .reason = outage.cause.empty() ? "for the group to share out its partitions" : outage.cause,
                     .report = report,
                     .outages = outage.cause.empty() ? std::vector<Circuits::Outage>() : std::vector{outage},
                     .taken_at = clock_.steady()});

  if (const Controls::Stop wanted = controls_.stop_wanted(); wanted != Controls::Stop::none) {
    report.state = wanted == Controls::Stop::cancel ? RunState::cancelled : RunState::drained;
    return report;
  }
  // With no monitor running yet, nobody would hear of a wait that goes on.
  if (!outage.is_over_limit || (pipeline_.pauses_in_place() && companions_lead_)) return std::nullopt;
  report.state = RunState::paused;
  report.error = Error{Category::fatal, "outage", outage.cause + ", for longer than retry.outage_limit"};
  return report;
}

}  // namespace bycatch::host
