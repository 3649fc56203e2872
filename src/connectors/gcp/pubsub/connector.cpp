#include "connectors/gcp/pubsub/connector.hpp"

#include "connectors/gcp/connector.hpp"
#include "connectors/gcp/pubsub/parts.hpp"
#include "core/text.hpp"
#include "decoding/messages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

namespace bycatch::gcp::pubsub {
namespace {

using enum Option::Type;
using namespace std::chrono_literals;

/// `projects/P/COLLECTION/NAME`.
bool is_resource(std::string_view name, std::string_view collection) {
  const auto is_allowed = [](char c) {
    return is_letter(c) || is_digit(c) || std::string_view("-_.~+%:/").contains(c);
  };
  return name.starts_with("projects/") && std::ranges::count(name, '/') == 3 && !name.ends_with('/') &&
         name.substr(name.find('/', 10)).starts_with(fmt::format("/{}/", collection)) &&
         std::ranges::all_of(name, is_allowed);
}

void check_resource(const Setting& name, std::string_view collection, Problems& problems) {
  if (name.is_set() && !is_resource(name.text, collection)) {
    problems.add(name.place, fmt::format("{} is not the full name of a {}", name.shown(), name.key),
                 fmt::format("write projects/PROJECT/{}/NAME", collection));
  }
}

/// Google's own clients obey this variable, so whoever has set it does not mean to reach the real service.
[[maybe_unused]] std::string emulator_of(const Setting& pubsub) {
  const char* const named = std::getenv("PUBSUB_EMULATOR_HOST");
  return pubsub["emulator"].text.empty() && named != nullptr ? named : pubsub["emulator"].text;
}

Input build_source(const Setting& settings, Workshop& workshop) {
  const Setting& pubsub = settings["pubsub"];
  check_resource(pubsub["subscription"], "subscriptions", workshop.problems);
  const Duration deadline = pubsub["ack_deadline"].duration().value_or(60s);
  if (deadline < 10s || deadline > 600s)
    workshop.problems.add(pubsub["ack_deadline"].place, "`ack_deadline` must be from 10s to 10m");
  decoding::MessageFormat format = decoding::set_up_messages(pubsub, "Pub/Sub", workshop);
  Input input{.decoder = std::move(format.decoder)};
  if constexpr (is_built) {
    input.source = make_source({pubsub["subscription"].text, emulator_of(pubsub), format.context, deadline,
                                pubsub["max_messages"].integer().value_or(1), pubsub["stop_when_idle"].duration()},
                               workshop);
  } else {
    report_not_built(pubsub, workshop.problems);
  }
  return input;
}

std::shared_ptr<Sink> build_sink(const Setting& settings, Workshop& workshop) {
  const Setting& pubsub = settings["pubsub"];
  check_resource(pubsub["topic"], "topics", workshop.problems);
  if (const Setting& key = pubsub["key"]; key.is_set() && workshop.builds_letter_target) {
    workshop.problems.add(key.key_place, "copies of dead letters have no ordering key");
  } else if (key.is_set() && !workshop.keeps_order) {
    workshop.problems.add(key.key_place, "`key` needs `order`, or messages would be published out of turn",
                          "give the pipeline `order: {key: record.FIELD}`");
  }
  if constexpr (is_built) {
    return make_sink({pubsub["topic"].text, emulator_of(pubsub), pubsub["key"].text,
                      pubsub["attributes"].text == "keep", workshop.builds_letter_target});
  }
  report_not_built(pubsub, workshop.problems);
  return nullptr;
}

}  // namespace

SourceComponent source_component() {
  return {{{.name = "pubsub",
            .type = object,
            .doc = "Reads a Pub/Sub subscription.",
            .keys = {{"subscription", text, "`projects/PROJECT/subscriptions/NAME`", true},
                     decoding::message_format_option(),
                     decoding::message_header_option(),
                     {"ack_deadline", duration, "How long after a crash its messages come again; 10s to 10m.", false,
                      "60s"},
                     {"max_messages",
                      integer,
                      "The most that are held and not yet acknowledged.",
                      false,
                      "20000",
                      {},
                      1,
                      1'000'000},
                     {"stop_when_idle", duration,
                      "Finish once no message has come for this long. Left out, it never ends."},
                     emulator_option()}}},
          build_source};
}

SinkComponent sink_component() {
  return {{{.name = "pubsub",
            .type = object,
            .doc = "Publishes each record as a JSON message.",
            .keys = {{"topic", text, "`projects/PROJECT/topics/NAME`. It must exist.", true},
                     {"key", text, "The field whose value is the ordering key. It needs `order`."},
                     {"attributes",
                      text,
                      "For the attributes or headers that a record came with.",
                      false,
                      "keep",
                      {"keep", "drop"}},
                     emulator_option()}}},
          build_sink};
}

LetterFeed letter_feed(std::string_view address, const Setting& pubsub) {
  const std::string subscription(address.substr(std::string_view("pubsub://").size()));
  if (!is_resource(subscription, "subscriptions"))
    fatal(usage_error, "name a subscription as pubsub://projects/PROJECT/subscriptions/NAME");
  if constexpr (is_built) return make_letter_feed(subscription, emulator_of(pubsub));
  fatal(usage_error, fmt::format("this build lacks the Google Cloud connectors: {}", how_to_build));
}

}  // namespace bycatch::gcp::pubsub
