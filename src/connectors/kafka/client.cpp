#include "connectors/kafka/client.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace bycatch::kafka {
namespace {

using Reason = std::array<char, 512>;

/// No wait will mend these. Any other error may pass.
constexpr std::array lasting_errors = {RD_KAFKA_RESP_ERR__AUTHENTICATION,
                                       RD_KAFKA_RESP_ERR__SSL,
                                       RD_KAFKA_RESP_ERR__INVALID_ARG,
                                       RD_KAFKA_RESP_ERR__NOT_CONFIGURED,
                                       RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE,
                                       RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC,
                                       RD_KAFKA_RESP_ERR__BAD_COMPRESSION,
                                       RD_KAFKA_RESP_ERR__BAD_MSG,
                                       RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED,
                                       RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION,
                                       RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED,
                                       RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED,
                                       RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED,
                                       RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
                                       RD_KAFKA_RESP_ERR_SASL_AUTHENTICATION_FAILED,
                                       RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL,
                                       RD_KAFKA_RESP_ERR_INVALID_GROUP_ID,
                                       RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT,
                                       RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT,
                                       RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID,
                                       RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION};

Owned<rd_kafka_conf_t> new_conf() { return {KAFKA(conf_new)(), KAFKA(conf_destroy)}; }

std::optional<std::string> set(rd_kafka_conf_t* conf, const std::string& name, const std::string& value) {
  Reason reason{};
  if (KAFKA(conf_set)(conf, name.c_str(), value.c_str(), reason.data(), reason.size()) == RD_KAFKA_CONF_OK) return {};
  return reason.data();
}

/// Leaving a group is the owner's business, and here it could wait for a broker that is gone.
void destroy(rd_kafka_t* handle) { KAFKA(destroy_flags)(handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE); }

}  // namespace

const SharedLibrary& library() {
  static const SharedLibrary loaded("librdkafka.so.1", "Kafka needs librdkafka 2.0 or later");
  return loaded;
}

std::optional<std::string> problem_with(const std::string& name, const std::string& value) {
  return set(new_conf().get(), name, value);
}

std::string name_of(std::string_view topic, int partition) { return fmt::format("{}[{}]", topic, partition); }

Client::Client(const Cluster& cluster, const Setup& setup)
    : secrets_(cluster.secrets), owner_(setup.owner), handle_(nullptr, destroy) {
  const Properties common = {{"client.id", "bycatch"},
                             {"socket.keepalive.enable", "true"},
                             {"socket.nagle.disable", "true"},
                             {"reconnect.backoff.max.ms", "1000"},
                             {"allow.auto.create.topics", "false"}};
  Owned<rd_kafka_conf_t> conf = new_conf();
  for (const Properties* properties : {&common, &setup.defaults, &cluster.properties, &setup.fixed}) {
    for (const auto& [name, value] : *properties) {
      if (const auto problem = set(conf.get(), name, value)) fatal(usage_error, "Kafka: " + secrets_->mask(*problem));
    }
  }
  KAFKA(conf_set_opaque)(conf.get(), this);
  KAFKA(conf_set_log_cb)(conf.get(), on_log);
  // Errors reach this client only while it is polled, whereas the log has them at once.
  KAFKA(conf_set_error_cb)(conf.get(), [](rd_kafka_t*, int code, const char* text, void* opaque) {
    Client& client = *static_cast<Client*>(opaque);
    const std::scoped_lock lock(client.mutex_);
    if (client.is_unwelcome_ || (code != RD_KAFKA_RESP_ERR__AUTHENTICATION && code != RD_KAFKA_RESP_ERR__SSL)) return;
    client.is_unwelcome_ = true;
    client.trouble_ = text;
  });
  if (setup.prepare != nullptr) setup.prepare(conf.get());
  Reason reason{};
  handle_.reset(KAFKA(new)(setup.type, conf.get(), reason.data(), reason.size()));
  if (!handle_) fatal(usage_error, "Kafka: " + secrets_->mask(reason.data()));
  std::ignore = conf.release();  // It is librdkafka's now.
}

void Client::on_log(const rd_kafka_t* handle, int /*level*/, const char* facility, const char* text) {
  if (handle == nullptr || std::string_view(facility) != "FAIL") return;
  Client& client = *static_cast<Client*>(KAFKA(opaque)(handle));
  const std::scoped_lock lock(client.mutex_);
  // Without the name of its thread and its timings, so that the same trouble has the same words.
  std::string_view words = text;
  if (const std::size_t end = words.find("]: "); end != std::string_view::npos) words.remove_prefix(end + 3);
  if (!client.is_unwelcome_) client.trouble_ = words.substr(0, words.find(" (after "));
}

std::string Client::trouble() const {
  const std::scoped_lock lock(mutex_);
  return secrets_->mask(trouble_);
}

void Client::check_welcome() {
  const std::scoped_lock lock(mutex_);
  if (is_unwelcome_) fatal("kafka", "Kafka refuses the connection: " + secrets_->mask(trouble_));
}

void Client::check(rd_kafka_resp_err_t code, std::string_view doing, std::string_view detail) {
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  if (KAFKA(type)(get()) == RD_KAFKA_PRODUCER) KAFKA(poll)(get(), 0);
  check_welcome();
  std::string why = detail.empty() ? KAFKA(err2str)(code) : secrets_->mask(detail);
  const bool is_unreachable = code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN ||
                              code == RD_KAFKA_RESP_ERR__TIMED_OUT;
  if (is_unreachable && !trouble().empty()) why = trouble();
  const bool lasts = std::ranges::contains(lasting_errors, code);
  fatal(lasts ? "kafka" : setback_error, fmt::format("Kafka: cannot {}: {}", doing, why));
}

void Client::check(rd_kafka_error_t* owned, std::string_view doing) {
  const Owned<rd_kafka_error_t> error(owned, KAFKA(error_destroy));
  if (error) check(KAFKA(error_code)(owned), doing, KAFKA(error_string)(owned));
}

int Client::partition_count(const std::string& topic, int limit_ms) {
  const Owned<rd_kafka_topic_t> handle(KAFKA(topic_new)(get(), topic.c_str(), nullptr), KAFKA(topic_destroy));
  const std::string doing = fmt::format("look up the topic `{}`", topic);
  if (!handle) check(KAFKA(last_error)(), doing);
  const rd_kafka_metadata_t* found = nullptr;
  check(KAFKA(metadata)(get(), 0, handle.get(), &found, limit_ms), doing);
  const Owned<const rd_kafka_metadata_t> metadata(found, KAFKA(metadata_destroy));
  if (found->topic_cnt == 0 || found->topics->err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
    fatal("no_topic", fmt::format("Kafka has no topic `{}`; create it first", topic));
  check(found->topics->err, doing);
  return found->topics->partition_cnt;
}

Properties Client::settings_of(const std::string& topic) {
  const Owned<rd_kafka_ConfigResource_t> resource(KAFKA(ConfigResource_new)(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()),
                                                  KAFKA(ConfigResource_destroy));
  const Owned<rd_kafka_queue_t> queue(KAFKA(queue_new)(get()), KAFKA(queue_destroy));
  rd_kafka_ConfigResource_t* asked = resource.get();
  KAFKA(DescribeConfigs)(get(), &asked, 1, nullptr, queue.get());
  const Owned<rd_kafka_event_t> event(KAFKA(queue_poll)(queue.get(), answer_limit_ms), KAFKA(event_destroy));
  Properties settings;
  if (!event || KAFKA(event_error)(event.get()) != RD_KAFKA_RESP_ERR_NO_ERROR) return settings;
  std::size_t count = 0;
  const auto** const resources =
      KAFKA(DescribeConfigs_result_resources)(KAFKA(event_DescribeConfigs_result)(event.get()), &count);
  const auto** const entries = count > 0 ? KAFKA(ConfigResource_configs)(resources[0], &count) : nullptr;
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    if (const char* const value = KAFKA(ConfigEntry_value)(entry)) settings[KAFKA(ConfigEntry_name)(entry)] = value;
  }
  return settings;
}

void Client::forget_offsets(const std::string& group, const std::vector<std::string>& topics) {
  Partitions all;
  for (const std::string& topic : topics) {
    for (int partition = partition_count(topic); partition-- > 0;) all.add(topic, partition);
  }
  const Owned<rd_kafka_DeleteConsumerGroupOffsets_t> request(
      KAFKA(DeleteConsumerGroupOffsets_new)(group.c_str(), all.get()), KAFKA(DeleteConsumerGroupOffsets_destroy));
  const Owned<rd_kafka_queue_t> queue(KAFKA(queue_new)(get()), KAFKA(queue_destroy));
  rd_kafka_DeleteConsumerGroupOffsets_t* asked = request.get();
  KAFKA(DeleteConsumerGroupOffsets)(get(), &asked, 1, nullptr, queue.get());
  const Owned<rd_kafka_event_t> event(KAFKA(queue_poll)(queue.get(), answer_limit_ms), KAFKA(event_destroy));
  const rd_kafka_resp_err_t code = event ? KAFKA(event_error)(event.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT;
  if (code == RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND) return;
  const std::string doing = fmt::format("delete the offsets of the group `{}`", group);
  check(code, doing);
  std::size_t count = 0;
  const auto** const groups = KAFKA(DeleteConsumerGroupOffsets_result_groups)(
      KAFKA(event_DeleteConsumerGroupOffsets_result)(event.get()), &count);
  const rd_kafka_topic_partition_list_t* const results = KAFKA(group_result_partitions)(groups[0]);
  for (const rd_kafka_topic_partition_t& result : std::span(results->elems, results->cnt)) check(result.err, doing);
}

}  // namespace bycatch::kafka
