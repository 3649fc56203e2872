#pragma once

#include "json/value.hpp"
#include "options/setting.hpp"

namespace bycatch::steps {

/// A value that is written in a pipeline file, as JSON. All its text is in the arena.
json::Value literal_of(const Setting& setting, Arena& arena);

}  // namespace bycatch::steps
