#pragma once

#include "core/metric_series.hpp"
#include "options/option.hpp"

#include <memory>

namespace bycatch::gcp::monitoring {

/// The key `cloud_monitoring` of `metrics`. The functions take its validated value.
Option option();
Duration interval_of(const Setting& given, Problems& problems);
std::function<std::unique_ptr<MetricsTarget>()> opener_of(const Setting& given, Problems& problems);

}  // namespace bycatch::gcp::monitoring
