#pragma once

#include "core/metric_series.hpp"

#include <memory>

namespace bycatch::gcp::monitoring {

struct Destination {
  std::string project;
  std::string location;
  std::string emulator;
};

/// Each target writes series of its own, so that copies and restarts never share one.
std::unique_ptr<MetricsTarget> open_target(const Destination& destination);

}  // namespace bycatch::gcp::monitoring
