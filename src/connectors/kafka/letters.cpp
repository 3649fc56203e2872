#include "connectors/kafka/letters.hpp"

#include "connectors/kafka/fetcher.hpp"
#include "core/calendar.hpp"
#include "core/text.hpp"
#include "json/headers.hpp"
#include "json/number.hpp"
#include "json/writer.hpp"

#include <algorithm>
#include <array>

namespace bycatch::kafka {
namespace {

/// How one tool names the headers that follow its prefix.
struct Dialect {
  std::string_view prefix;
  const char* topic;
  const char* partition;
  const char* offset;
  const char* step;
  const char* type;
  const char* message;
  const char* trace;
  bool has_binary_numbers = false;
};
constexpr Dialect connect{
    "__connect.errors.",   "topic", "partition", "offset", "class.name", "exception.class.name", "exception.message",
    "exception.stacktrace"};
constexpr std::array dialects = {
    connect,
    Dialect{"__streams.errors.", "topic", "partition", "offset", "", "exception", "message", "stacktrace"},
    Dialect{"kafka_dlt-", "original-topic", "original-partition", "original-offset", "original-consumer-group",
            "exception-fqcn", "exception-message", "exception-stacktrace", true},
};
constexpr std::string_view own_prefix = "__bycatch.errors.";

std::optional<std::int64_t> big_endian(std::string_view bytes) {
  if (bytes.size() != 4 && bytes.size() != 8) return std::nullopt;
  std::uint64_t number = 0;
  for (const char byte : bytes) number = number << 8U | static_cast<unsigned char>(byte);
  return static_cast<std::int64_t>(number);
}

void write_row(const rd_kafka_message_t& message, const std::string& topic, Buffer& out) {
  const auto given = envelope_of(message);
  Envelope envelope = given ? *given : Envelope();
  // A message that failed again and again has each header several times, the latest last.
  const auto header = [&](std::string_view prefix, const char* name) {
    const auto found = std::ranges::find(envelope.headers.rbegin(), envelope.headers.rend(), std::string(prefix) + name,
                                         &Header::name);
    return found != envelope.headers.rend() ? found->value : std::nullopt;
  };
  const auto* const known = std::ranges::find_if(
      dialects, [&](const Dialect& each) { return header(each.prefix, each.topic) || header(each.prefix, each.type); });
  const Dialect& dialect = known != dialects.end() ? *known : connect;
  const auto text = [&](const char* name) { return header(dialect.prefix, name); };
  const auto number = [&](const char* name) {
    return dialect.has_binary_numbers ? big_endian(text(name).value_or("")) : json::to_int64(text(name).value_or(""));
  };

  json::ObjectWriter row(out);
  row.text("pipeline_name", text("connector.name").value_or(topic))
      .text("step", text(dialect.step).value_or(text("stage").value_or("kafka")))
      .text("category", header(own_prefix, "category").value_or("poison"))
      .text("id", header(own_prefix, "id"))
      .text("group", header(own_prefix, "group"))
      .text("reason", header(own_prefix, "reason"))
      .text("retry_count", header(own_prefix, "retry_count"))
      .text("first_seen_at", header(own_prefix, "first_seen_at"))
      .text("resolution", header(own_prefix, "resolution"))
      .text("redacted", header(own_prefix, "redacted"))
      .text("truncated", header(own_prefix, "truncated"))
      // Spring wraps every failure in one exception of its own.
      .text("error_type", text("exception-cause-fqcn").value_or(text(dialect.type).value_or("unknown")))
      .text("error_message", text(dialect.message).value_or("the message does not say why it failed"))
      .text("stack_trace", text(dialect.trace))
      .text("source_topic", text(dialect.topic).value_or(topic))
      .integer("partition", number(dialect.partition).value_or(message.partition))
      .integer("position", number(dialect.offset).value_or(message.offset));
  if (const std::int64_t time = KAFKA(message_timestamp)(&message, nullptr); time > 0)
    row.text("failed_at", format_utc(Time(std::chrono::milliseconds(time))));
  if (envelope.key) row.text("key_base64", base64_encode(*envelope.key));
  std::erase_if(envelope.headers, [&](const Header& each) {
    return each.name.starts_with(dialect.prefix) || each.name.starts_with(own_prefix);
  });
  if (!envelope.headers.empty()) row.json("headers", json::headers_json(envelope.headers));
  row.text("raw_message", "").text("raw_base64", base64_encode(value_of(message))).close();
  out.append('\n');
}

}  // namespace

Original original_of(const json::Value& letter, json::Parser& parser, Arena& arena) {
  const auto text = [&](std::string_view name) -> std::optional<std::string_view> {
    const json::Value* const value = letter.find(name);
    if (value == nullptr || value->is(json::Kind::null)) return std::nullopt;
    return parser.text_of(*value, arena);
  };
  const auto bytes = [&](std::string_view name, std::string_view base64_name) {
    const auto encoded = text(base64_name);
    return encoded ? base64_decode(*encoded) : std::optional<std::string>(text(name));
  };
  Original original{bytes("raw_message", "raw_base64").value_or(""), {bytes("key", "key_base64")}};
  std::vector<Header>& headers = original.envelope.headers;
  if (const auto own = text("headers")) headers = json::decode_headers(*own);
  original.is_tombstone = original.envelope.marks_tombstone() && original.value.empty();
  if (original.is_tombstone) headers.pop_back();

  headers.reserve(headers.size() + 20);
  const auto add = [&](std::string_view prefix, std::string_view name, std::optional<std::string_view> value) {
    if (!value) return;
    Header& header = headers.emplace_back();
    header.name.reserve(prefix.size() + name.size());
    header.name.append(prefix).append(name);
    header.value = *value;
  };
  const char* const stage =
      text("reason") == "undecodable" ? "VALUE_CONVERTER" : (text("step") == "sink" ? "TASK_PUT" : "TRANSFORMATION");
  add(connect.prefix, connect.topic, text("source_topic"));
  add(connect.prefix, connect.partition, text("partition").value_or("0"));
  add(connect.prefix, connect.offset, text("position"));
  add(connect.prefix, "connector.name", text("pipeline_name"));
  add(connect.prefix, "task.id", "0");
  add(connect.prefix, "stage", stage);
  add(connect.prefix, connect.step, text("step"));
  add(connect.prefix, connect.type, text("error_type"));
  add(connect.prefix, connect.message, text("error_message"));
  add(connect.prefix, connect.trace, text("stack_trace"));
  for (const char* name : {"id", "group", "category", "reason", "retry_count", "first_seen_at", "failed_at",
                           "resolution", "redacted", "truncated", "store"})
    add(own_prefix, name, text(name));
  return original;
}

void export_topic(const Cluster& cluster, const std::string& topic, const std::function<void(std::string_view)>& take) {
  Fetcher fetcher(cluster, "bycatch-import", {});
  std::set<Place> unread;
  for (int partition = fetcher.client().partition_count(topic); partition-- > 0;) unread.emplace(topic, partition);
  fetcher.start(fetcher.first_offsets(unread));
  for (Buffer row; !unread.empty(); fetcher.drop()) {
    const rd_kafka_message_t* const message = fetcher.peek(3 * answer_limit_ms);
    if (message != nullptr && message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      unread.erase({topic, message->partition});
      continue;
    }
    fetcher.client().check(message != nullptr ? message->err : RD_KAFKA_RESP_ERR__TIMED_OUT, "read");
    row.clear();
    write_row(*message, topic, row);
    take(row.view());
  }
}

}  // namespace bycatch::kafka
