#pragma once

#include "options/component.hpp"

namespace bycatch::kafka {

SourceComponent source_component();
SinkComponent sink_component();

/// Gives the messages of a dead letter topic as lines in the form of an export. `address` is `kafka://BROKERS/TOPIC`.
/// With no brokers in it, they and `config` are those of `kafka`, the settings of one of the pipeline's connectors.
void export_topic(std::string_view address, const Setting& kafka, const std::function<void(std::string_view)>& take);

}  // namespace bycatch::kafka
