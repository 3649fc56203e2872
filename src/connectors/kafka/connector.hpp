#pragma once

#include "options/component.hpp"
#include "options/letter_feed.hpp"

namespace bycatch::kafka {

SourceComponent source_component();
SinkComponent sink_component();

/// The messages of a dead letter topic. `address` is `kafka://BROKERS/TOPIC`.
/// With no brokers in it, they and `config` are those of `kafka`, the settings of one of the pipeline's connectors.
LetterFeed letter_feed(std::string_view address, const Setting& kafka);

}  // namespace bycatch::kafka
