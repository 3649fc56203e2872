#pragma once

#include "library/parts.hpp"

namespace bycatch::detail {

/// Adds the steps of a YAML list, between two that turn the composer's values into views and back.
void add_yaml_steps(Plan::Parts& parts, const std::string& yaml, const Plugins* plugins);

}  // namespace bycatch::detail
