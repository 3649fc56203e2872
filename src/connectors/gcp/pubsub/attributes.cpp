#include "connectors/gcp/pubsub/attributes.hpp"

#include "core/calendar.hpp"
#include "core/text.hpp"

#include <algorithm>

namespace bycatch::gcp::pubsub {

Envelope envelope_of(const google::pubsub::v1::ReceivedMessage& received) {
  const google::pubsub::v1::PubsubMessage& message = received.message();
  Envelope envelope;
  if (!message.ordering_key().empty()) envelope.key = message.ordering_key();
  std::vector<Header>& headers = envelope.headers;
  headers.reserve(message.attributes_size() + 3);
  for (const auto& [name, value] : message.attributes()) headers.emplace_back(name, value);
  std::ranges::sort(headers, {}, &Header::name);
  headers.emplace_back("goog_message_id", message.message_id());
  headers.emplace_back("goog_publish_time",
                       format_utc(Instant{message.publish_time().seconds(), message.publish_time().nanos()}));
  // It is 0 where the subscription has no dead letter policy, and so does not count.
  if (received.delivery_attempt() > 0)
    headers.emplace_back("goog_delivery_attempt", std::to_string(received.delivery_attempt()));
  return envelope;
}

std::optional<std::string_view> add_attributes(const std::vector<Header>& headers,
                                               google::pubsub::v1::PubsubMessage& message) {
  constexpr std::size_t max_name_bytes = 256;
  std::optional<std::string_view> why;
  for (const auto& [name, value] : headers) {
    if (name.starts_with("goog_") || name.starts_with("googclient_")) continue;
    if (to_lower(name).starts_with("goog")) {
      why = "no attribute's name may start with `goog`";
    } else if (!value || !is_utf8(name) || !is_utf8(*value)) {
      why = "a header is null, or is not UTF-8";
    } else if (name.empty() || name.size() > max_name_bytes || value->size() > max_attribute_bytes) {
      why = "a header's name must have 1 to 256 bytes, and its value at most 1,024";
    } else if (message.attributes_size() == max_attributes) {
      why = "a message can have only 100 attributes";
    } else if (!message.mutable_attributes()->try_emplace(name, *value).second) {
      why = "two headers have the same name";
    }
  }
  return why;
}

}  // namespace bycatch::gcp::pubsub
