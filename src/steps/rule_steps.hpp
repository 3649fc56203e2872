#pragma once

#include "steps/rule.hpp"

namespace bycatch::steps {

StepComponent set_component();
StepComponent remove_component();
StepComponent filter_component();
StepComponent check_component();
StepComponent split_component();

/// The last step of a pipeline with several sinks. It has a condition for each; none means always.
Step route_step(std::vector<std::optional<Rule>> conditions, const Limits& limits, const std::string& trace);

}  // namespace bycatch::steps
