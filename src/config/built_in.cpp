// One line for each component.

#include "config/registry.hpp"
#include "connectors/file/connector.hpp"
#include "connectors/gcp/bigquery/connector.hpp"
#include "connectors/gcp/pubsub/connector.hpp"
#include "connectors/gcp/storage/connector.hpp"
#include "connectors/http/connector.hpp"
#include "connectors/kafka/connector.hpp"
#include "connectors/postgres/connector.hpp"
#include "steps/exec/step.hpp"
#include "steps/fields/step.hpp"
#include "steps/lookup.hpp"
#include "steps/rule_steps.hpp"
#include "store/bucket/log.hpp"

namespace bycatch::config {

Registry Registry::built_in() {
  bucket::use_opener(gcp::storage::open_store_place);
  return {.steps = {steps::fields::component(), steps::set_component(), steps::remove_component(),
                    steps::filter_component(), steps::check_component(), steps::split_component(),
                    steps::lookup_component(), http::step_component(), steps::exec::component()},
          .sources = {file::source_component(), kafka::source_component(), gcp::pubsub::source_component(),
                      gcp::storage::source_component()},
          .sinks = {file::sink_component(), http::sink_component(), kafka::sink_component(), pgsink::sink_component(),
                    gcp::pubsub::sink_component(), gcp::bigquery::sink_component(), gcp::storage::sink_component()}};
}

}  // namespace bycatch::config
