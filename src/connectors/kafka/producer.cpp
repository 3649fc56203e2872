#include "connectors/kafka/producer.hpp"

#include "core/hash.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <future>
#include <thread>

namespace bycatch::kafka {
namespace {

// The most that the format adds.
constexpr std::size_t batch_overhead = 61;
constexpr std::size_t message_overhead = 36;
constexpr std::size_t header_overhead = 10;

/// A null pointer stands for null, so an empty text gets one that is not.
char* pointer(std::optional<std::string_view> text) {
  return !text ? nullptr : const_cast<char*>(text->empty() ? "" : text->data());
}

}  // namespace

std::size_t Message::size() const {
  std::size_t bytes = batch_overhead + message_overhead + value.value_or("").size() + key.value_or("").size();
  for (const Header& header : headers)
    bytes += header_overhead + header.name.size() + (header.value ? header.value->size() : 0);
  return bytes;
}

Producer::Producer(const Cluster& cluster, const std::string& topic, const EpochId& writer,
                   std::size_t max_message_bytes)
    : cluster_(cluster),
      topic_(topic),
      id_("bycatch-" + hex_of(hash_of(writer.store, hash_of(writer.writer, hash_of(topic))))),
      client_(
          cluster,
          {.type = RD_KAFKA_PRODUCER,
           .defaults = {{"partitioner", "murmur2_random"},
                        {"transaction.timeout.ms", "30000"},
                        {"retry.backoff.ms", "10"},
                        // Readers see nothing before the commit, and that flushes.
                        {"linger.ms", "100"},
                        {"sticky.partitioning.linger.ms", "10"},
                        {"queue.buffering.max.messages", "500000"},
                        {"queue.buffering.max.kbytes", std::to_string(std::max(32UZ << 10, max_message_bytes >> 9U))}},
           // No batch may be larger than the topic takes, or it would fail all of its messages.
           .fixed = {{"transactional.id", id_},
                     {"message.max.bytes", std::to_string(std::max(max_message_bytes, 1000UZ))},
                     {"delivery.report.only.error", "true"}},
           .prepare =
               [](rd_kafka_conf_t* conf) {
                 KAFKA(conf_set_dr_msg_cb)(conf, [](rd_kafka_t*, const rd_kafka_message_t* message, void* opaque) {
                   auto& producer = Client::owner_of<Producer>(opaque);
                   if (producer.delivery_error_ == RD_KAFKA_RESP_ERR_NO_ERROR) producer.delivery_error_ = message->err;
                   if (message->err == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
                     producer.largest_refused_ = std::max(producer.largest_refused_, message->len + message->key_len);
                 });
               },
           .owner = this}),
      handle_(KAFKA(topic_new)(client_.get(), topic.c_str(), nullptr), KAFKA(topic_destroy)),
      rota_(cluster, client_.get(), handle_.get()) {
  // Knowing the brokers beforehand spares the next call a wait of half a second.
  client_.partition_count(topic);
  client_.check(KAFKA(init_transactions)(client_.get(), answer_limit_ms), "start a transactional producer");
}

void Producer::begin() {
  if (!std::exchange(is_in_transaction_, true))
    client_.check(KAFKA(begin_transaction)(client_.get()), "begin a transaction");
}

void Producer::send(std::span<const Message> messages) {
  if (!messages.empty()) begin();
  for (const Message& message : messages) {
    if (message.headers.empty()) {
      batch_.push_back({.payload = pointer(message.value),
                        .len = message.value.value_or("").size(),
                        .key = pointer(message.key),
                        .key_len = message.key.value_or("").size()});
    } else {
      send_batch();
      send_with_headers(message);
    }
  }
  send_batch();
}

/// This call is the quickest, but takes no headers. Once the queue is full it refuses all the rest.
void Producer::send_batch() {
  const int partition = rota_.partition_for(batch_);
  while (!batch_.empty()) {
    KAFKA(produce_batch)(handle_.get(), partition, RD_KAFKA_MSG_F_COPY, batch_.data(), static_cast<int>(batch_.size()));
    std::erase_if(batch_, [](const rd_kafka_message_t& message) { return message.err == RD_KAFKA_RESP_ERR_NO_ERROR; });
    if (!batch_.empty()) wait_for_room(batch_.front().err);
    for (rd_kafka_message_t& message : batch_) message.err = RD_KAFKA_RESP_ERR_NO_ERROR;
  }
}

void Producer::wait_for_room(rd_kafka_resp_err_t refusal) {
  if (refusal != RD_KAFKA_RESP_ERR__QUEUE_FULL) client_.check(refusal, "write");
  KAFKA(flush)(client_.get(), 1);
}

void Producer::send_with_headers(const Message& message) {
  Owned<rd_kafka_headers_t> headers(KAFKA(headers_new)(message.headers.size()), KAFKA(headers_destroy));
  for (const auto& [name, value] : message.headers)
    KAFKA(header_add)(headers.get(), name.data(), std::ssize(name), pointer(value), value ? std::ssize(*value) : 0);
  const std::array<rd_kafka_vu_t, 5> parts{{
      {RD_KAFKA_VTYPE_RKT, {.rkt = handle_.get()}},
      {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
      {RD_KAFKA_VTYPE_VALUE, {.mem = {pointer(message.value), message.value.value_or("").size()}}},
      {RD_KAFKA_VTYPE_KEY, {.mem = {pointer(message.key), message.key.value_or("").size()}}},
      {RD_KAFKA_VTYPE_HEADERS, {.headers = headers.get()}},
  }};
  while (const Owned<rd_kafka_error_t> error{KAFKA(produceva)(client_.get(), parts.data(), parts.size()),
                                             KAFKA(error_destroy)})
    wait_for_room(KAFKA(error_code)(error.get()));
  std::ignore = headers.release();  // It is librdkafka's now.
}

std::optional<std::size_t> Producer::flush() {
  // Each message has a time limit of its own.
  while (KAFKA(outq_len)(client_.get()) > 0) KAFKA(flush)(client_.get(), 1);
  if (largest_refused_ > 0) return largest_refused_;
  if (delivery_error_ == RD_KAFKA_RESP_ERR_INVALID_RECORD)
    fatal("kafka", fmt::format("the topic `{}` refuses a message, as a compacted topic does one with no key", topic_));
  client_.check(delivery_error_, "write");
  return std::nullopt;
}

void Producer::commit(std::int64_t epoch) {
  begin();
  add_marker(epoch);
  client_.check(KAFKA(commit_transaction)(client_.get(), answer_limit_ms), "commit");
  is_in_transaction_ = false;
}

/// librdkafka ignores this call's time limit while it looks for the group's coordinator, and can look for ever.
void Producer::add_marker(std::int64_t epoch) {
  Partitions marker;
  marker.add(topic_, 0, epoch);
  Owned<rd_kafka_consumer_group_metadata_t> group(KAFKA(consumer_group_metadata_new)(id_.c_str()),
                                                  KAFKA(consumer_group_metadata_destroy));
  std::packaged_task call([client = client_.get(), marker = std::move(marker), group = std::move(group)] {
    return KAFKA(send_offsets_to_transaction)(client, marker.get(), group.get(), answer_limit_ms);
  });
  std::future<rd_kafka_error_t*> error = call.get_future();
  std::thread caller(std::move(call));
  is_stuck_ = error.wait_for(std::chrono::milliseconds(answer_limit_ms + 2000)) != std::future_status::ready;
  is_stuck_ ? caller.detach() : caller.join();
  if (is_stuck_) fatal(setback_error, "Kafka: cannot commit: the coordinator of the sink's group does not answer");
  client_.check(error.get(), "commit");
}

void Producer::abort() noexcept {
  if (std::exchange(is_in_transaction_, false))
    Owned<rd_kafka_error_t>(KAFKA(abort_transaction)(client_.get(), 1000), KAFKA(error_destroy));
}

std::optional<std::int64_t> Producer::last_epoch() const {
  // With read_committed, the broker answers only once no transaction of the group is still being settled.
  Client reader(cluster_,
                {.type = RD_KAFKA_CONSUMER, .fixed = {{"group.id", id_}, {"isolation.level", "read_committed"}}});
  reader.partition_count(topic_);
  Partitions marker;
  marker.add(topic_, 0);
  const char* const doing = "learn whether the last transaction was committed";
  reader.check(KAFKA(committed)(reader.get(), marker.get(), answer_limit_ms), doing);
  reader.check(marker.items()[0].err, doing);
  return marker.items()[0].offset >= 0 ? std::optional(marker.items()[0].offset) : std::nullopt;
}

}  // namespace bycatch::kafka
