#pragma once

#include "options/component.hpp"

namespace bycatch::gcp::bigquery {

SinkComponent sink_component();

/// In a table of dead letters.
const char* type_of_letter_column(std::string_view name);

}  // namespace bycatch::gcp::bigquery
