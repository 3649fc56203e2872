#pragma once

#include "connectors/kafka/client.hpp"
#include "connectors/kafka/rota.hpp"

#include <bycatch/sink.hpp>

namespace bycatch::kafka {

struct Message {
  std::optional<std::string_view> value;
  std::optional<std::string_view> key;
  std::span<const Header> headers;

  /// At most how many bytes it takes in a batch of its own.
  std::size_t size() const;
};

/// Writes to one topic in transactions. The number of each epoch is committed with its messages, as the offset of a
/// group that exists only for that. Not thread-safe.
class Producer {
 public:
  /// It shuts out any earlier producer of this writer, and settles that one's transaction.
  Producer(const Cluster& cluster, const std::string& topic, const EpochId& writer, std::size_t max_message_bytes);

  /// Its bytes are copied.
  void send(std::span<const Message> messages);
  /// Waits until all has arrived. If the broker found a message too large, gives the size of the largest one sent.
  std::optional<std::size_t> flush();
  void commit(std::int64_t epoch);
  /// Readers wait behind a transaction that is left open, until it times out.
  void abort() noexcept;
  /// The last epoch that this writer committed, if the group still has it.
  std::optional<std::int64_t> last_epoch() const;
  bool has_open_transaction() const { return is_in_transaction_; }
  /// A call into librdkafka has not returned, so this must be neither used nor destroyed.
  bool is_stuck() const { return is_stuck_; }

 private:
  void begin();
  void add_marker(std::int64_t epoch);
  void send_with_headers(const Message& message);
  void send_batch();
  void wait_for_room(rd_kafka_resp_err_t refusal);

  const Cluster& cluster_;
  const std::string topic_;
  const std::string id_;
  rd_kafka_resp_err_t delivery_error_ = RD_KAFKA_RESP_ERR_NO_ERROR;
  std::size_t largest_refused_ = 0;
  bool is_in_transaction_ = false;
  bool is_stuck_ = false;
  std::vector<rd_kafka_message_t> batch_;
  Client client_;
  Owned<rd_kafka_topic_t> handle_;
  Rota rota_;
};

}  // namespace bycatch::kafka
