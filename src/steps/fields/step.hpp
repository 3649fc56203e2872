#pragma once

#include "options/component.hpp"

namespace bycatch::steps::fields {

StepComponent component();

}  // namespace bycatch::steps::fields
