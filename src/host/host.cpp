#include "host/host.hpp"

#include "host/shift.hpp"
#include "runner/exceptions.hpp"

namespace bycatch::host {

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
