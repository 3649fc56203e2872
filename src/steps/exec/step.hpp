#pragma once

#include "options/component.hpp"

namespace bycatch::steps::exec {

StepComponent component();

}  // namespace bycatch::steps::exec
