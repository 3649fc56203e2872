#pragma once

#include "options/component.hpp"

namespace bycatch::http {

StepComponent step_component();
SinkComponent sink_component();

}  // namespace bycatch::http
