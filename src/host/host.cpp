#include "host/host.hpp"

#include "crash/guard.hpp"
#include "host/supervisor.hpp"
#include "host/switchboard.hpp"
#include "runner/exceptions.hpp"

namespace bycatch::host {
namespace {

/// Tells the companions of a failure that came before they were started, or that took them with it.
void announce(const Report& failure, const Pipeline& pipeline, const Options& options) {
  const Context context{&options.files, options.folder.path(), pipeline.limits, options.notify};
  Controls controls;
  controls.publish({.report = failure});
  for (const Companion::Start& start : pipeline.companions) {
    try {
      if (const auto companion =
              start({pipeline.name, context, controls, pipeline.source != nullptr, /*is_for_failure=*/true}))
        companion->finish(failure);
    } catch (...) {  // NOLINT(bugprone-empty-catch): most likely the same failure, which is reported
    }
  }
}

/// All of a run that happens in one process.
class Shift {
 public:
  Shift(const Pipeline& pipeline, const Options& options, const Supervision* supervision)
      : options_(options),
        supervision_(supervision),
        lifeline_(supervision != nullptr ? &supervision->lifeline : nullptr),
        so_far_(supervision != nullptr ? supervision->so_far : std::nullopt),
        pipeline_(pipeline),
        store_(options.folder.open_to_write(pipeline.name, clock_)),
        context_{&options.files, options.folder.path(), pipeline.limits, options.notify, so_far_.has_value()},
        controls_(options.drain),
        marks_(options.folder.path() + "/marks", pipeline.limits),
        guard_(marks_, pipeline.limits, lifeline_),
        switchboard_(pipeline_, options, controls_, lifeline_, so_far_.has_value()) {}

  Report run() {
    Report report = run_version(pipeline_, {});
    while (report.state == RunState::drained && controls_.begin_update()) report = run_update(std::move(report));
    if (report.state == RunState::finished) marks_.forget_all();
    switchboard_.close(report);
    if (companions_.size() < pipeline_.companions.size()) {
      companions_.clear();
      announce(report, pipeline_, options_);
    }
    for (const auto& companion : companions_) companion->finish(report);
    return report;
  }

 private:
  /// If the new pipeline cannot even start, the old one goes on.
  Report run_update(Report so_far) {
    so_far_ = std::move(so_far);
    source_is_open_ = true;
    Pipeline next = switchboard_.update();
    next.source = pipeline_.source;
    bool has_started = false;
    Report report = run_version(next, [&] {
      has_started = true;
      switchboard_.answer_update(std::nullopt);
    });
    if (has_started) {
      pipeline_ = std::move(next);
      return report;
    }
    switchboard_.answer_update(report.error.value().message);
    return run_version(pipeline_, {});
  }

  Report run_version(const Pipeline& pipeline, const std::function<void()>& on_start) {
    const auto start = [&] {
      companions_.clear();
      controls_.publish({.report = so_far_.value_or(Report())});
      for (const Companion::Start& each : pipeline.companions)
        companions_.push_back(each({pipeline.name, context_, controls_, pipeline.source != nullptr}));
      if (options_.before_start && !so_far_) options_.before_start(*store_);
      if (supervision_ != nullptr && !so_far_) supervision_->hand_over({});
      if (on_start) on_start();
    };
    return run_pipeline(pipeline, {.store = *store_,
                                   .clock = clock_,
                                   .context = context_,
                                   .controls = &controls_,
                                   .sentry = &guard_,
                                   .on_progress = options_.on_progress,
                                   .on_committed = options_.on_committed,
                                   .on_report = supervision_ != nullptr ? supervision_->hand_over : nullptr,
                                   .before_start = start,
                                   .so_far = so_far_,
                                   .source_is_open = source_is_open_});
  }

  const Options& options_;
  const Supervision* supervision_;
  crash::Lifeline* lifeline_;
  std::optional<Report> so_far_;
  bool source_is_open_ = false;
  Pipeline pipeline_;
  Clock clock_;
  std::unique_ptr<sqlite::SqliteStore> store_;
  Context context_;
  Controls controls_;
  crash::Marks marks_;
  crash::Guard guard_;
  Switchboard switchboard_;
  std::vector<std::unique_ptr<Companion>> companions_;
};

}  // namespace

Report run(const Pipeline& pipeline, const Options& options) {
  const auto announced = [&](const Report& failure) {
    announce(failure, pipeline, options);
    return failure;
  };
  const auto reporting_errors = [&](const auto& action) {
    try {
      return action();
    } catch (...) {
      return announced({RunState::failed, current_fatal_error()});
    }
  };
  const auto shift = [&](const Supervision* supervision) {
    return reporting_errors([&] { return Shift(pipeline, options, supervision).run(); });
  };
  if (!options.supervise) return shift(nullptr);
  return reporting_errors([&] {
    const Supervised result = supervise(pipeline, options, shift);
    return result.is_childs_own ? result.report : announced(result.report);
  });
}

}  // namespace bycatch::host
