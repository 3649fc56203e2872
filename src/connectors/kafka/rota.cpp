#include "connectors/kafka/rota.hpp"

#include <algorithm>
#include <random>

namespace bycatch::kafka {
namespace {

/// A trickle gains nothing, and should not wait for a request.
constexpr std::size_t shortest_run = 64;
constexpr std::chrono::seconds partitions_last{5};
constexpr int partitions_limit_ms = 200;

}  // namespace

Rota::Rota(const Cluster& cluster, rd_kafka_t* client, rd_kafka_topic_t* topic)
    : client_(client),
      topic_(topic),
      is_overruled_(cluster.properties.contains("partitioner") ||
                    cluster.properties.contains("sticky.partitioning.linger.ms")),
      // Short runs of the program would otherwise all write to the first partition.
      turn_(std::random_device()()) {}

int Rota::partition_for(std::span<const rd_kafka_message_t> messages) {
  const auto has_key = [](const rd_kafka_message_t& message) { return message.key != nullptr; };
  if (is_overruled_ || messages.size() < shortest_run || std::ranges::any_of(messages, has_key))
    return RD_KAFKA_PARTITION_UA;
  if (std::chrono::steady_clock::now() >= known_until_) find_partitions();
  return partitions_.empty() ? RD_KAFKA_PARTITION_UA : partitions_[++turn_ % partitions_.size()];
}

/// With no quick answer there are none, and what is wrong shows when the messages are sent.
void Rota::find_partitions() {
  partitions_.clear();
  const rd_kafka_metadata_t* found = nullptr;
  const rd_kafka_resp_err_t error = KAFKA(metadata)(client_, 0, topic_, &found, partitions_limit_ms);
  known_until_ = std::chrono::steady_clock::now() + partitions_last;
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) return;
  const Owned<const rd_kafka_metadata_t> metadata(found, KAFKA(metadata_destroy));
  for (const rd_kafka_metadata_topic_t& topic : std::span(found->topics, found->topic_cnt)) {
    for (const rd_kafka_metadata_partition_t& partition : std::span(topic.partitions, topic.partition_cnt)) {
      if (partition.leader >= 0) partitions_.push_back(partition.id);
    }
  }
}

}  // namespace bycatch::kafka
