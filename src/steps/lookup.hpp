#pragma once

#include "options/component.hpp"

namespace bycatch::steps {

StepComponent lookup_component();

}  // namespace bycatch::steps
