#include "host/host.hpp"

#include "crash/guard.hpp"
#include "host/supervisor.hpp"
#include "host/switchboard.hpp"
#include "runner/exceptions.hpp"

namespace bycatch::host {
namespace {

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
      for (const Companion::Start& each : pipeline.companions)
        companions_.push_back(each({pipeline.name, context_, controls_}));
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

template <class Run>
Report reporting_errors(Run run) {
  try {
    return run();
  } catch (...) {
    return {RunState::failed, current_fatal_error()};
  }
}

}  // namespace

Report run(const Pipeline& pipeline, const Options& options) {
  const auto shift = [&](const Supervision* supervision) {
    return reporting_errors([&] { return Shift(pipeline, options, supervision).run(); });
  };
  if (!options.supervise) return shift(nullptr);
  return reporting_errors([&] { return supervise(pipeline, options, shift); });
}

}  // namespace bycatch::host
