// Bare librdkafka loops.
//   kafka_loops copy BROKERS FROM TO RECORDS        copies messages, with no transaction and no look at them
//   kafka_loops latency BROKERS FROM TO RATE SECONDS   sends deals, and prints the milliseconds until each is committed
//   to TO

#include <librdkafka/rdkafka.h>

#include <chrono>
#include <iostream>
#include <map>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
constexpr int partitions = 6;

rd_kafka_t* client(rd_kafka_type_t type, const std::map<std::string, std::string>& properties) {
  rd_kafka_conf_t* const conf = rd_kafka_conf_new();
  for (const auto& [name, value] : properties) rd_kafka_conf_set(conf, name.c_str(), value.c_str(), nullptr, 0);
  return rd_kafka_new(type, conf, nullptr, 0);
}

/// With the library's limit on queued messages lifted, since reaching it stalls the fetcher for a second.
rd_kafka_queue_t* reading(const std::string& brokers, const std::string& topic) {
  rd_kafka_t* const consumer = client(RD_KAFKA_CONSUMER, {{"bootstrap.servers", brokers},
                                                          {"group.id", "loops"},
                                                          {"enable.auto.commit", "false"},
                                                          {"queued.min.messages", "10000000"},
                                                          {"queued.max.messages.kbytes", "2000000"}});
  rd_kafka_topic_partition_list_t* const list = rd_kafka_topic_partition_list_new(partitions);
  for (int partition = 0; partition < partitions; ++partition)
    rd_kafka_topic_partition_list_add(list, topic.c_str(), partition)->offset = 0;
  const rd_kafka_metadata_t* metadata = nullptr;
  rd_kafka_metadata(consumer, 1, nullptr, &metadata, 10'000);
  rd_kafka_assign(consumer, list);
  return rd_kafka_queue_get_consumer(consumer);
}

class Writer {
 public:
  Writer(const std::string& brokers, const std::string& topic)
      : producer_(client(RD_KAFKA_PRODUCER, {{"bootstrap.servers", brokers}, {"socket.nagle.disable", "true"}})),
        topic_(rd_kafka_topic_new(producer_, topic.c_str(), nullptr)) {}

  void send(int partition, void* value, std::size_t size) {
    while (rd_kafka_produce(topic_, partition, RD_KAFKA_MSG_F_COPY, value, size, nullptr, 0, nullptr) != 0)
      rd_kafka_poll(producer_, 1);
  }
  void flush() { rd_kafka_flush(producer_, -1); }

 private:
  rd_kafka_t* producer_;
  rd_kafka_topic_t* topic_;
};

void copy(rd_kafka_queue_t* from, Writer to, long records) {
  for (std::vector<rd_kafka_message_t*> batch(2048); records > 0;) {
    const ssize_t count = rd_kafka_consume_batch_queue(from, 10, batch.data(), batch.size());
    for (rd_kafka_message_t* const message : std::span(batch).first(count)) {
      to.send(message->partition, message->payload, message->len);
      rd_kafka_message_destroy(message);
    }
    records -= count;
  }
  to.flush();
}

/// A deal's id is the time when it was due to be sent.
void latency(Writer in, rd_kafka_queue_t* out, long rate, long seconds) {
  const std::string head = R"({"record_id":")";
  const std::jthread sender([&, start = Clock::now()] {
    for (long index = 0; index < rate * seconds; ++index) {
      const Clock::time_point due = start + std::chrono::milliseconds(index * 1000 / rate);
      if (due > Clock::now()) std::this_thread::sleep_until(due);
      std::string deal =
          head + std::to_string(due.time_since_epoch().count()) +
          R"(","amount":12.5,"stage":"Won","owner":{"id":7,"name":"emea"},"tags":["trial","retail"],"created":"2024-01-31T08:00:00Z"})";
      in.send(static_cast<int>(index % partitions), deal.data(), deal.size());
    }
    in.flush();
  });
  for (long index = 0; index < rate * seconds; ++index) {
    rd_kafka_message_t* const message = rd_kafka_consume_queue(out, 60'000);
    if (message == nullptr) return;
    const Clock::duration due(
        std::stoll(std::string(static_cast<char*>(message->payload), message->len).substr(head.size())));
    std::cout << std::chrono::duration<double, std::milli>(Clock::now().time_since_epoch() - due).count() << '\n';
    rd_kafka_message_destroy(message);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 5 && words[0] == "copy") {
    copy(reading(words[1], words[2]), {words[1], words[3]}, std::stol(words[4]));
  } else if (words.size() == 6 && words[0] == "latency") {
    latency({words[1], words[2]}, reading(words[1], words[3]), std::stol(words[4]), std::stol(words[5]));
  } else {
    return 2;
  }
}
