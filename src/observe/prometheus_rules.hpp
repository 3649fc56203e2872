#pragma once

#include "observe/settings.hpp"

namespace bycatch::observe {

/// The same rules as a Prometheus rule file, over the metrics that the run serves.
std::string prometheus_rules(const std::string& pipeline_name, const Rules& rules);

}  // namespace bycatch::observe
