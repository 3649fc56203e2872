#pragma once

// What the declarations call, free of Google's types.

#include "options/component.hpp"
#include "options/letter_feed.hpp"

namespace bycatch::gcp::pubsub {

struct SourceOptions {
  std::string subscription;
  std::string emulator;
  std::string context;  ///< Of its stream.
  Duration ack_deadline{};
  std::int64_t max_messages = 0;
  std::optional<Duration> stop_when_idle{};
};
std::shared_ptr<Source> make_source(SourceOptions options, const Workshop& workshop);

struct SinkOptions {
  std::string topic;
  std::string emulator;
  std::string key_field;
  bool keeps_attributes = true;
  bool takes_letters = false;
};
std::shared_ptr<Sink> make_sink(SinkOptions options);

LetterFeed make_letter_feed(const std::string& subscription, const std::string& emulator);

}  // namespace bycatch::gcp::pubsub
