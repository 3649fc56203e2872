#pragma once

#include "options/component.hpp"

namespace bycatch::steps::fields {

/// Begins the name of a counter of records that lack an optional field and lose another, as after a renaming.
inline constexpr char absence_mark = '\x1F';

StepComponent component();

}  // namespace bycatch::steps::fields
