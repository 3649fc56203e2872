#pragma once

#include "options/component.hpp"

namespace bycatch::gcp::bigquery {

SinkComponent sink_component();

}  // namespace bycatch::gcp::bigquery
