#include "connectors/kafka/connector.hpp"

#include "connectors/kafka/letters.hpp"
#include "connectors/kafka/sink.hpp"
#include "connectors/kafka/source.hpp"
#include "core/text.hpp"
#include "decoding/messages.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace bycatch::kafka {
namespace {

using enum Option::Type;

/// Properties that the guarantees rest on, with what to use in their place.
constexpr std::array<std::pair<std::string_view, const char*>, 13> reserved_properties{{
    {"bootstrap.servers", "use `brokers`"},
    {"group.id", "use `group`"},
    {"auto.offset.reset", "use `start` and `on_gap`"},
    {"enable.auto.commit", "offsets are committed only after their records are"},
    {"enable.auto.offset.store", "offsets are committed only after their records are"},
    {"partition.assignment.strategy", "it is always cooperative-sticky"},
    {"transactional.id", "it follows from the store"},
    {"enable.idempotence", "it is always on"},
    {"acks", "it is always `all`"},
    {"request.required.acks", "it is always `all`"},
    {"metadata.broker.list", "use `brokers`"},
    {"auto.commit.enable", "offsets are committed only after their records are"},
    {"isolation.level", "only committed messages are read"},
}};

Cluster cluster_of(const Setting& kafka, Problems& problems) {
  Cluster cluster{{{"bootstrap.servers", fmt::format("{}", fmt::join(texts_of(kafka["brokers"]), ","))}}};
  if (kafka["brokers"].is_set() && cluster.properties["bootstrap.servers"].empty())
    problems.add(kafka["brokers"].place, "`brokers` is empty");
  for (const Setting& property : kafka["config"].children) {
    const bool is_secret = property.is_secret || property.key.contains("password") || property.key.contains("secret") ||
                           property.key.ends_with(".pem") || property.key.contains("jaas");
    if (is_secret) cluster.secrets->add(property.text);
    const auto* const reserved =
        std::ranges::find(reserved_properties, property.key, &std::pair<std::string_view, const char*>::first);
    if (reserved != reserved_properties.end()) {
      problems.add(property.key_place, fmt::format("`{}` cannot be set here", property.key), reserved->second);
    } else if (const auto problem = problem_with(property.key, property.text)) {
      problems.add(property.key_place,
                   is_secret ? "librdkafka refuses this property or its value" : printable(*problem));
    }
    cluster.properties[property.key] = property.text;
  }
  return cluster;
}

void check_topic(const Setting& topic, Problems& problems) {
  const auto is_allowed = [](char c) { return is_letter(c) || is_digit(c) || c == '.' || c == '_' || c == '-'; };
  if (topic.is_set() && (topic.text.empty() || topic.text.size() > 249 || !std::ranges::all_of(topic.text, is_allowed)))
    problems.add(topic.place, topic.shown() + " cannot name a topic", "use letters, digits, `.`, `_` and `-`");
}

Input make_source(const Setting& settings, Workshop& workshop) {
  const Setting& kafka = settings["kafka"];
  Problems& problems = workshop.problems;
  for (const Setting& topic : kafka["topic"].children) check_topic(topic, problems);
  if (kafka["topic"].is_set() && kafka["topic"].children.empty())
    problems.add(kafka["topic"].place, "`topic` is empty");
  decoding::MessageFormat format = decoding::set_up_messages(kafka, "Kafka", workshop);
  SourceOptions options{.cluster = cluster_of(kafka, problems),
                        .topics = texts_of(kafka["topic"]),
                        .group = kafka["group"].is_set() ? kafka["group"].text : "bycatch-" + workshop.pipeline_name,
                        .starts_at_end = kafka["start"].text == "latest",
                        .skips_gaps = kafka["on_gap"].text == "skip",
                        .stops_at_end = kafka["stop_at_end"].boolean() == true};
  options.context = format.context;
  return {std::make_shared<KafkaSource>(std::move(options)), std::move(format.decoder)};
}

std::shared_ptr<Sink> make_sink(const Setting& settings, Workshop& workshop) {
  const Setting& kafka = settings["kafka"];
  check_topic(kafka["topic"], workshop.problems);
  return std::make_shared<KafkaSink>(SinkOptions{cluster_of(kafka, workshop.problems), kafka["topic"].text,
                                                 kafka["key"].text, workshop.builds_letter_target});
}

const Option brokers_option{
    .name = "brokers", .type = list, .doc = "One or more HOST:PORT.", .required = true, .element = any_text};
const Option config_option{
    .name = "config", .type = map, .doc = "librdkafka's properties, for SASL and TLS say.", .element = any_text};

}  // namespace

SourceComponent source_component() {
  return {
      {{.name = "kafka",
        .type = object,
        .doc = "Reads topics as a member of a consumer group.",
        .keys =
            {brokers_option,
             {.name = "topic", .type = list, .doc = "One or more.", .required = true, .element = any_text},
             {"group", text, "The consumer group. Left out, it is `bycatch-NAME`."},
             decoding::message_format_option(),
             decoding::message_header_option(),
             {"start", text, "Where a partition with no position begins.", false, "earliest", {"earliest", "latest"}},
             {"on_gap", text, "What happens when unread messages have been deleted.", false, "stop", {"stop", "skip"}},
             {"stop_at_end", boolean, "Finish once the messages that were there at the start are done.", false,
              "false"},
             config_option}}},
      make_source};
}

SinkComponent sink_component() {
  return {{{.name = "kafka",
            .type = object,
            .doc = "Writes each record as a JSON message, in transactions.",
            .keys = {brokers_option,
                     {"topic", text, "It must exist.", true},
                     {"key", text,
                      "The field whose value is the key. Left out, a message keeps the key that it came with."},
                     config_option}}},
          make_sink};
}

LetterFeed letter_feed(std::string_view address, const Setting& kafka) {
  address.remove_prefix(std::string_view("kafka://").size());
  const std::size_t slash = address.find('/');
  if (slash == std::string_view::npos || slash + 1 == address.size() || (slash == 0 && !kafka.is_set()))
    fatal(usage_error,
          "name a topic as kafka://HOST:PORT/TOPIC, or as kafka:///TOPIC if the pipeline reads or writes Kafka");
  // The pipeline's credentials go to no other brokers.
  Problems reported_already;
  Cluster cluster = cluster_of(kafka, reported_already);
  const std::string brokers(address.substr(0, slash));
  if (slash > 0 && brokers != cluster.properties["bootstrap.servers"]) cluster = {{{"bootstrap.servers", brokers}}};
  return {[cluster, topic = std::string(address.substr(slash + 1))](const auto& take) {
    export_topic(cluster, topic, take);
  }};
}

}  // namespace bycatch::kafka
