#include "connectors/kafka/fetcher.hpp"

#include <algorithm>

namespace bycatch::kafka {
namespace {

/// Few enough to stay in the core's cache from when they are taken until they are read.
constexpr std::size_t batch_messages = 256;

}  // namespace

Fetcher::Fetcher(const Cluster& cluster, const std::string& group, const Limits& limits)
    : queue_bytes_(std::clamp(limits.memory_bytes / 16, 1UZ << 20, 1UZ << 30)),
      client_(cluster, {.type = RD_KAFKA_CONSUMER,
                        .defaults = {{"fetch.wait.max.ms", "100"},
                                     {"fetch.error.backoff.ms", "100"},
                                     {"check.crcs", "true"},
                                     {"queued.min.messages", "10000000"},
                                     {"queued.max.messages.kbytes", std::to_string(queue_bytes_ >> 10U)}},
                        // librdkafka takes no assignment without a group's name. This client never joins that group.
                        .fixed = {{"group.id", group},
                                  {"enable.auto.commit", "false"},
                                  {"enable.auto.offset.store", "false"},
                                  {"enable.partition.eof", "true"},
                                  {"auto.offset.reset", "error"}}}),
      queue_(KAFKA(queue_get_consumer)(client_.get()), KAFKA(queue_destroy)),
      batch_(batch_messages) {
  KAFKA(poll_set_consumer)(client_.get());
}

Fetcher::~Fetcher() {
  while (next_ < count_) drop();
}

Offsets Fetcher::offsets_at(const std::set<Place>& places, std::int64_t which) {
  Partitions list;
  for (const auto& [topic, partition] : places) list.add(topic, partition, which);
  const char* const doing = "look up the offsets of the partitions";
  if (!places.empty()) client_.check(KAFKA(offsets_for_times)(client_.get(), list.get(), answer_limit_ms), doing);
  Offsets offsets;
  for (const rd_kafka_topic_partition_t& item : list.items()) {
    client_.check(item.offset < 0 && item.err == RD_KAFKA_RESP_ERR_NO_ERROR ? RD_KAFKA_RESP_ERR__NO_OFFSET : item.err,
                  doing);
    offsets[{item.topic, item.partition}] = item.offset;
  }
  return offsets;
}

void Fetcher::start(const Offsets& offsets) {
  const Partitions list(offsets);
  client_.check(KAFKA(assign)(client_.get(), list.get()), "start reading");
  if (!offsets.empty())
    nudger_ = std::jthread([this, offsets](const std::stop_token& stop) { keep_nudging(stop, offsets); });
}

/// Once its queue has been full, librdkafka fetches no more until something wakes the broker's thread, which can take a
/// second. A request for the partitions' ends wakes just those threads.
void Fetcher::keep_nudging(const std::stop_token& stop, const Offsets& offsets) {
  const std::stop_callback wake(stop, [&] { nudges_.release(); });
  for (nudges_.acquire(); !stop.stop_requested(); nudges_.acquire()) {
    Partitions list;
    for (const auto& [place, offset] : offsets) list.add(place.first, place.second, RD_KAFKA_OFFSET_END);
    KAFKA(offsets_for_times)(client_.get(), list.get(), 2000);
  }
}

const rd_kafka_message_t* Fetcher::refill(int limit_ms) {
  // The call waits until it has all that it was asked for.
  const auto take = [&](int wait_ms, std::size_t wanted) {
    return static_cast<std::size_t>(
        std::max<ssize_t>(0, KAFKA(consume_batch_queue)(queue_.get(), wait_ms, batch_.data(), wanted)));
  };
  next_ = 0;
  count_ = take(0, batch_.size());
  if (count_ == 0 && limit_ms > 0) count_ = take(limit_ms, 1);
  for (const rd_kafka_message_t* const message : std::span(batch_).first(count_)) bytes_since_nudge_ += message->len;
  if (bytes_since_nudge_ > queue_bytes_ / 4) {
    bytes_since_nudge_ = 0;
    nudges_.release();
  }
  return count_ > 0 ? batch_.front() : nullptr;
}

std::string_view value_of(const rd_kafka_message_t& message) {
  return {static_cast<const char*>(message.payload), message.len};
}

std::shared_ptr<const Envelope> envelope_of(const rd_kafka_message_t& message) {
  rd_kafka_headers_t* headers = nullptr;
  const bool has_headers = KAFKA(message_headers)(&message, &headers) == RD_KAFKA_RESP_ERR_NO_ERROR;
  if (!has_headers && message.key == nullptr && message.payload != nullptr) return nullptr;
  auto envelope = std::make_shared<Envelope>();
  if (message.key != nullptr) envelope->key.emplace(static_cast<const char*>(message.key), message.key_len);
  const char* name = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  for (std::size_t index = 0;
       has_headers && KAFKA(header_get_all)(headers, index, &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR;
       ++index) {
    Header& header = envelope->headers.emplace_back(name);
    if (value != nullptr) header.value.emplace(static_cast<const char*>(value), size);
  }
  if (message.payload == nullptr) envelope->headers.push_back({tombstone_header});
  return envelope;
}

}  // namespace bycatch::kafka
