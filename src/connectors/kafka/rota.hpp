#pragma once

#include "connectors/kafka/client.hpp"

#include <chrono>

namespace bycatch::kafka {

/// Deals runs of messages with no key to a topic's partitions in turn. librdkafka would choose for each message, with
/// locks and a look at the clock, which shows in a busy pipeline's time.
class Rota {
 public:
  Rota(const Cluster& cluster, rd_kafka_t* client, rd_kafka_topic_t* topic);

  /// `RD_KAFKA_PARTITION_UA` leaves the choice to librdkafka.
  int partition_for(std::span<const rd_kafka_message_t> messages);

 private:
  void find_partitions();

  rd_kafka_t* client_;
  rd_kafka_topic_t* topic_;
  bool is_overruled_;            ///< The user has said how to partition.
  std::vector<int> partitions_;  ///< Those that have a leader.
  std::chrono::steady_clock::time_point known_until_;
  std::size_t turn_;
};

}  // namespace bycatch::kafka
