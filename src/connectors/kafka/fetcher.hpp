#pragma once

#include "connectors/kafka/member.hpp"

#include <semaphore>

namespace bycatch::kafka {

/// Reads given partitions from given offsets, in no group. Not thread-safe.
class Fetcher {
 public:
  Fetcher(const Cluster& cluster, const std::string& group, const Limits& limits);
  Fetcher(const Fetcher&) = delete;
  Fetcher& operator=(const Fetcher&) = delete;
  ~Fetcher();

  Client& client() { return client_; }
  /// Where each partition begins or ends now.
  Offsets first_offsets(const std::set<Place>& places) { return offsets_at(places, RD_KAFKA_OFFSET_BEGINNING); }
  Offsets end_offsets(const std::set<Place>& places) { return offsets_at(places, RD_KAFKA_OFFSET_END); }
  void start(const Offsets& offsets);

  /// The next message, or notice of a partition's end, if one comes within the limit. It stays until `drop`.
  const rd_kafka_message_t* peek(int limit_ms) { return next_ < count_ ? batch_[next_] : refill(limit_ms); }
  void drop() { destroy_message_(batch_[next_++]); }

 private:
  Offsets offsets_at(const std::set<Place>& places, std::int64_t which);
  const rd_kafka_message_t* refill(int limit_ms);
  void keep_nudging(const std::stop_token& stop, const Offsets& offsets);

  const std::size_t queue_bytes_;
  Client client_;
  Owned<rd_kafka_queue_t> queue_;
  void (*destroy_message_)(rd_kafka_message_t*) = KAFKA(message_destroy);
  std::vector<rd_kafka_message_t*> batch_;
  std::size_t next_ = 0;
  std::size_t count_ = 0;
  std::size_t bytes_since_nudge_ = 0;
  std::counting_semaphore<> nudges_{0};
  std::jthread nudger_;
};

std::string_view value_of(const rd_kafka_message_t& message);
/// Null if it has no key and no headers, and is no tombstone.
std::shared_ptr<const Envelope> envelope_of(const rd_kafka_message_t& message);

}  // namespace bycatch::kafka
