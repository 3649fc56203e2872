#pragma once

#include "config/registry.hpp"

namespace bycatch::config {

/// Reads a file as the `file` source would with its defaults, and keeps no state.
RecordReader open_side_file(const Setting& path, Workshop& workshop);

}  // namespace bycatch::config
