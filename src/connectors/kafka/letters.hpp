#pragma once

// Dead letters as messages, with their causes in headers.

#include "connectors/kafka/client.hpp"
#include "json/parser.hpp"

#include <bycatch/record.hpp>

namespace bycatch::kafka {

struct Original {
  std::string value;
  Envelope envelope;
  bool is_tombstone = false;
};

/// From a letter as it is exported: its own key, value and headers, and then those that Kafka Connect would add.
Original original_of(const json::Value& letter, json::Parser& parser, Arena& arena);

/// Gives each message of a dead letter topic as a line in the form of an export. It knows the headers of Kafka Connect,
/// Kafka Streams and Spring Kafka, and takes a message with none as a letter of unknown cause.
void export_topic(const Cluster& cluster, const std::string& topic, const std::function<void(std::string_view)>& take);

}  // namespace bycatch::kafka
