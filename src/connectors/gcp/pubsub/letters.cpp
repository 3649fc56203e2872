// Dead letters as messages: ours on their way out, and anyone's on their way in.

#include "connectors/gcp/pubsub/letters.hpp"

#include "connectors/gcp/pubsub/attributes.hpp"
#include "connectors/gcp/pubsub/parts.hpp"
#include "connectors/gcp/pubsub/subscriber.hpp"
#include "core/calendar.hpp"
#include "core/clock.hpp"
#include "core/text.hpp"
#include "json/headers.hpp"
#include "json/number.hpp"
#include "json/writer.hpp"

#include <fmt/format.h>

namespace bycatch::gcp::pubsub {
namespace {

const std::string field_prefix = "bycatch_";
const std::string forwarded_prefix = "CloudPubSubDeadLetterSource";
/// No reply proves that a subscription is empty.
constexpr Duration quiet_means_empty = std::chrono::seconds(5);

/// A replay does without these, so a copy in which only they are cut is still whole.
bool is_only_for_people(std::string_view field) {
  return field == "error_message" || field == "stack_trace" || field == "element";
}

void write_letter_row(const proto::ReceivedMessage& received, const std::string& subscription, Buffer& out) {
  const proto::PubsubMessage& message = received.message();
  const auto forwarded = [&](const char* name) -> std::optional<std::string> {
    const auto found = message.attributes().find(forwarded_prefix + name);
    return found != message.attributes().end() ? std::optional(found->second) : std::nullopt;
  };
  const std::string published = format_utc(Instant{message.publish_time().seconds(), message.publish_time().nanos()});
  std::map<std::string, std::string> fields;
  if (!message.attributes().contains(field_prefix + "pipeline_name")) {
    fields = {{"pipeline_name", subscription},
              {"step", "pubsub"},
              {"source_topic", subscription},
              {"position", std::to_string(position_of(message))},
              {"failed_at", published},
              {"first_seen_at", published},
              {"error_message", "the message does not say why it failed"}};
    if (!message.ordering_key().empty()) fields["key"] = message.ordering_key();
  }
  if (const auto deliveries = json::to_int64(forwarded("DeliveryCount").value_or(""))) {
    fields["reason"] = "max_retries_exceeded";
    fields["error_type"] = "not_acknowledged";
    fields["error_message"] = fmt::format("Pub/Sub delivered it {} times, and it was never acknowledged", *deliveries);
    fields["retry_count"] = std::to_string(*deliveries - 1);
    if (const auto name = forwarded("Subscription"), project = forwarded("SubscriptionProject"); name && project)
      fields["source_topic"] = fmt::format("projects/{}/subscriptions/{}", *project, *name);
    if (const auto time = forwarded("TopicPublishTime"); time && parse_iso_time(*time)) fields["first_seen_at"] = *time;
  }
  std::vector<Header> headers;
  for (Header& header : envelope_of(received).headers) {
    if (header.name.starts_with(field_prefix) && message.attributes().contains(field_prefix + "pipeline_name")) {
      fields[header.name.substr(field_prefix.size())] = header.value.value();
    } else if (!header.name.starts_with(forwarded_prefix)) {
      headers.push_back(std::move(header));
    }
  }
  fields["headers"] = json::headers_json(headers);
  fields["raw_message"] = "";
  fields["raw_base64"] = base64_encode(message.data());
  json::ObjectWriter row(out);
  for (const auto& [name, value] : fields) row.text(name, value);
  row.close();
  out.append('\n');
}

/// Ends when nothing comes or, on a subscription that is never quiet, when only new messages have come for a while.
void fetch_backlog(Subscriber& subscriber, const std::string& subscription,
                   const std::function<void(std::string_view)>& take) {
  Clock clock;
  const Instant start = Instant::of(clock.now());
  Duration last_old_at = clock.steady();
  for (Buffer rows; subscriber.idle_time() < quiet_means_empty; rows.clear()) {
    subscriber.take(1000, [&](const proto::ReceivedMessage& received) {
      if (received.message().publish_time().seconds() <= start.seconds) last_old_at = clock.steady();
      write_letter_row(received, subscription, rows);
      return rows.size() < Chunk::usual_bytes;
    });
    take(rows.view());
    if (!rows.empty() && clock.steady() - last_old_at > 6 * quiet_means_empty) return;
  }
}

}  // namespace

proto::PubsubMessage message_of(const json::Value& letter, json::Parser& parser, Arena& arena) {
  proto::PubsubMessage message;
  auto& attributes = *message.mutable_attributes();
  std::vector<Header> headers;
  bool is_whole = true;
  for (const auto& [key, value] : letter.members()) {
    if (value.is(json::Kind::null)) continue;
    const std::string_view field = key.name();
    std::string text(parser.text_of(value, arena));
    if (field == "raw_message" || field == "raw_base64") {
      message.set_data(field == "raw_message" ? text : base64_decode(text).value());
    } else if (field == "headers") {
      headers = json::decode_headers(text);
    } else {
      const bool fits = text.size() <= max_attribute_bytes;
      is_whole &= fits || is_only_for_people(field);
      attributes[field_prefix + std::string(field)] = fits ? std::move(text) : shorten(text, max_attribute_bytes - 3);
    }
  }
  // Those of an earlier pipeline's sink give way. The flag takes its place first, so that there is room for it.
  std::erase_if(headers, [](const Header& header) { return header.name.starts_with(field_prefix); });
  const bool was_whole = attributes.try_emplace(field_prefix + "truncated", "true").second;
  if (!add_attributes(headers, message) && is_whole && was_whole) attributes.erase(field_prefix + "truncated");
  return message;
}

LetterFeed make_letter_feed(const std::string& subscription, const std::string& emulator) {
  const auto subscriber = std::make_shared<Subscriber>(Subscriber::Options{.subscription = subscription,
                                                                           .emulator = emulator,
                                                                           .ack_deadline = std::chrono::seconds(120),
                                                                           .can_rewind = false});
  return {.fetch = [=](const auto& take) { fetch_backlog(*subscriber, subscription, take); },
          .settle =
              [=](const std::set<std::int64_t>& refused) {
                for (const std::int64_t line : refused) subscriber->give_back(line - 1);
                subscriber->acknowledge(subscriber->handed_out());
                if (const Result<> finished = subscriber->finish(); !finished) throw Exception(finished.error());
              }};
}

}  // namespace bycatch::gcp::pubsub
