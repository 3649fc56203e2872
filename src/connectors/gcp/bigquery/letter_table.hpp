#pragma once

#include "connectors/gcp/bigquery/sink.hpp"

namespace bycatch::gcp::bigquery {

/// Partitioned by the day of `failed_at`, and clustered by `pipeline_name` and `error_type`. It may exist already.
void create_letter_table(const Options& options);

}  // namespace bycatch::gcp::bigquery
