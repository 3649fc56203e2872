#pragma once

#include "connectors/kafka/position.hpp"
#include "core/secrets.hpp"
#include "core/shared_library.hpp"

#include <bycatch/error.hpp>

#include <librdkafka/rdkafka.h>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

/// `KAFKA(poll)` is `rd_kafka_poll`.
#define KAFKA(function) BYCATCH_FROM(::bycatch::kafka::library(), rd_kafka_##function)

namespace bycatch::kafka {

const SharedLibrary& library();

using Properties = std::map<std::string, std::string>;
template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// How long a broker may take to answer before that counts as an outage.
inline constexpr int answer_limit_ms = 10'000;

/// How a cluster is reached.
struct Cluster {
  Properties properties;
  std::shared_ptr<Secrets> secrets = std::make_shared<Secrets>();
};

/// Why librdkafka would refuse a property, if it would. The text may hold the value.
std::optional<std::string> problem_with(const std::string& name, const std::string& value);

/// A list of partitions, each with an offset.
class Partitions {
 public:
  Partitions() : Partitions(KAFKA(topic_partition_list_new)(0)) {}
  explicit Partitions(rd_kafka_topic_partition_list_t* owned) : list_(owned, KAFKA(topic_partition_list_destroy)) {}
  explicit Partitions(const Offsets& offsets) : Partitions() {
    for (const auto& [place, offset] : offsets) add(place.first, place.second, offset);
  }

  void add(const std::string& topic, int partition, std::int64_t offset = RD_KAFKA_OFFSET_INVALID) {
    KAFKA(topic_partition_list_add)(get(), topic.c_str(), partition)->offset = offset;
  }
  rd_kafka_topic_partition_list_t* get() const { return list_.get(); }
  std::span<rd_kafka_topic_partition_t> items() const { return {list_->elems, static_cast<std::size_t>(list_->cnt)}; }

 private:
  Owned<rd_kafka_topic_partition_list_t> list_;
};

/// A producer or a consumer. Its errors are thrown as fatal: as a setback if they may pass, and never with a secret.
class Client {
 public:
  /// The cluster's properties replace the `defaults`, and `fixed` replaces both. `prepare` may set callbacks, whose
  /// opaque pointer is this client.
  struct Setup {
    rd_kafka_type_t type;
    Properties defaults{};
    Properties fixed{};
    void (*prepare)(rd_kafka_conf_t*) = nullptr;
    void* owner = nullptr;
  };

  Client(const Cluster& cluster, const Setup& setup);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  rd_kafka_t* get() const { return handle_.get(); }
  template <class Owner>
  static Owner& owner_of(void* opaque) {
    return *static_cast<Owner*>(static_cast<Client*>(opaque)->owner_);
  }

  /// `doing` finishes the words "cannot ...".
  void check(rd_kafka_resp_err_t code, std::string_view doing, std::string_view detail = {});
  void check(rd_kafka_error_t* owned, std::string_view doing);
  /// Throws if the brokers have refused this client's credentials or certificate.
  void check_welcome();
  /// The last thing that went wrong with a connection.
  std::string trouble() const;

  /// It fails if the topic does not exist.
  int partition_count(const std::string& topic, int limit_ms = answer_limit_ms);
  /// Empty if this client may not see them.
  Properties settings_of(const std::string& topic);
  /// Deletes a group's offsets in these topics. It fails while the group reads them.
  void forget_offsets(const std::string& group, const std::vector<std::string>& topics);

 private:
  static void on_log(const rd_kafka_t* handle, int level, const char* facility, const char* text);

  std::shared_ptr<Secrets> secrets_;
  void* owner_;
  mutable std::mutex mutex_;
  std::string trouble_;
  bool is_unwelcome_ = false;
  Owned<rd_kafka_t> handle_;
};

/// `orders[3]`, the name of a partition in the store.
std::string name_of(std::string_view topic, int partition);

}  // namespace bycatch::kafka
