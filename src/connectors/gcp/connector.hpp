#pragma once

// What the declarations of all Google Cloud connectors share. Nothing here needs Google's libraries.

#include "options/component.hpp"

namespace bycatch::gcp {

/// A `connector.cpp` calls the rest of its folder only under `if constexpr (is_built)`.
inline constexpr bool is_built = BYCATCH_CLOUD != 0;

/// Says how to get a build that has the connector.
void report_not_built(const Setting& connector, Problems& problems);
inline constexpr const char* how_to_build = "build it with `./dev build --cloud`, and run build/cloud/bin/bycatch";

/// The key `emulator`, whose value is given to `open_channel`.
Option emulator_option();

}  // namespace bycatch::gcp
