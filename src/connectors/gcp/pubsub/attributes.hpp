#pragma once

// Between a record's envelope and a message's attributes.

#include <bycatch/record.hpp>

#include <google/pubsub/v1/pubsub.pb.h>

namespace bycatch::gcp::pubsub {

inline constexpr int max_attributes = 100;
inline constexpr std::size_t max_attribute_bytes = 1024;

/// Its ordering key, its attributes by name, and then the `goog_` headers, with names that no attribute can have.
Envelope envelope_of(const google::pubsub::v1::ReceivedMessage& received);

/// Adds the headers, but for those and Google's clients' own, as far as they fit. Returns why one did not, if so.
std::optional<std::string_view> add_attributes(const std::vector<Header>& headers,
                                               google::pubsub::v1::PubsubMessage& message);

}  // namespace bycatch::gcp::pubsub
