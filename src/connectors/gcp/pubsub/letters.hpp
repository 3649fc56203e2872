#pragma once

#include "json/parser.hpp"

#include <google/pubsub/v1/pubsub.pb.h>

namespace bycatch::gcp::pubsub {

/// From a letter as it is exported: its own data and attributes, and each other field as the attribute `bycatch_FIELD`.
google::pubsub::v1::PubsubMessage message_of(const json::Value& letter, json::Parser& parser, Arena& arena);

}  // namespace bycatch::gcp::pubsub
