#pragma once

#include "observe/state_files.hpp"

namespace bycatch::console {

/// What the monitor has noted: the steps, the thresholds, the open alerts, and the history of the `span` that ends now,
/// or with the last sample if none is that recent.
std::string overview_json(const observe::StateFiles& files, Duration span);

}  // namespace bycatch::console
