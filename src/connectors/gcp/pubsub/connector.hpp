#pragma once

#include "options/component.hpp"
#include "options/letter_feed.hpp"

namespace bycatch::gcp::pubsub {

SourceComponent source_component();
SinkComponent sink_component();

/// The messages of a dead letter subscription. `address` is `pubsub://projects/P/subscriptions/S`, and `pubsub` the
/// settings of one of the pipeline's connectors, if it has one.
LetterFeed letter_feed(std::string_view address, const Setting& pubsub);

}  // namespace bycatch::gcp::pubsub
