#pragma once

#include "engine/engine.hpp"
#include "observe/settings.hpp"

namespace bycatch::observe {

/// Gives a pipeline that is otherwise complete the companion that watches it: it keeps the history, raises alerts and
/// serves metrics. It also fills in the settings' thresholds.
void add_monitor(Settings& settings, Pipeline& pipeline);

}  // namespace bycatch::observe
