#include "host/host.hpp"

#include "host/shift.hpp"
#include "runner/exceptions.hpp"

namespace bycatch::host {
namespace {

bool is_stop_wanted(const Options& options, const Supervision* supervision) {
  return (options.drain != nullptr && *options.drain) || (options.cancel != nullptr && *options.cancel) ||
         (supervision != nullptr && supervision->lifeline.stop != 0);
}

/// A shift needs its store from the start, and a shared one may be out of reach just then.
Report run_shift(const Pipeline& pipeline, const Options& options, const Supervision* supervision) {
  Clock clock;
  std::string told;
  std::optional<Shift> shift;
  for (const Duration start = clock.steady(); !shift;) {
    try {
      shift.emplace(pipeline, options, supervision);
    } catch (const Exception& exception) {
      const std::string& cause = exception.error().message;
      if (exception.error().type != setback_error) throw;
      if (std::exchange(told, cause) != cause) options.notify(cause + "; trying again");
      Report report = supervision != nullptr ? supervision->so_far.value_or(Report()) : Report();
      report.state = RunState::drained;
      if (is_stop_wanted(options, supervision)) return report;
      if (clock.steady() - start >= pipeline.chain.retry.outage_limit) {
        report.state = RunState::paused;
        report.error = Error{Category::fatal, "outage", cause + ", for longer than retry.outage_limit"};
        announce(report, pipeline, options);
        return report;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(250));
    }
  }
  return shift->run();
}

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
    return reporting_errors([&] { return run_shift(pipeline, options, supervision); });
  };
  if (!options.supervise) return shift(nullptr);
  return reporting_errors([&] {
    const Supervised result = supervise(pipeline, options, shift);
    return result.is_childs_own ? result.report : announced(result.report);
  });
}

}  // namespace bycatch::host
