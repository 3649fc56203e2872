#include "store/sql/encoding.hpp"

#include "core/text.hpp"
#include "json/number.hpp"
#include "json/parser.hpp"
#include "json/writer.hpp"
#include "store/letter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace bycatch::sql {
namespace {

template <class Optional>
auto sound(Optional&& value) {
  if (!value) fatal("damaged_state", "the state is damaged: a stored value cannot be read");
  return *std::forward<Optional>(value);
}

struct Document {
  explicit Document(std::string_view text) : root(sound(parser.parse(arena.copy(text), arena))) {}
  std::string text(const json::Value& value) { return std::string(parser.decode(value, arena)); }

  Arena arena;
  json::Parser parser;
  json::Value root;
};

std::int64_t integer_of(const json::Value& value) { return sound(json::to_int64(value.text())); }

Ledger ledger_of(const json::Value& object) {
  Ledger ledger;
  Ledger::for_each_count([&](const char* name, auto count) {
    if (const json::Value* const value = object.find(name)) ledger.*count = integer_of(*value);
  });
  return ledger;
}

void write_bytes_by_name(const std::map<std::string, std::string>& entries, Buffer& out) {
  json::ObjectWriter object(out);
  for (const auto& [name, bytes] : entries) object.text(base64_encode(name), base64_encode(bytes));
  object.close();
}

std::map<std::string, std::string> bytes_by_name(const json::Value& object) {
  std::map<std::string, std::string> entries;
  for (const auto& [key, value] : object.members()) entries[decode_base64(key.name())] = decode_base64(value.text());
  return entries;
}

}  // namespace

std::string encode_epoch(const Epoch& epoch) {
  Buffer out;
  json::ObjectWriter object(out);
  object.integer("number", epoch.number)
      .text("state", name_of(epoch.state))
      .json("this_run", ledger_json(epoch.this_run));
  write_bytes_by_name(epoch.checkpoints, object.key("checkpoints"));
  write_bytes_by_name(epoch.sink_states, object.key("sink_states"));
  json::ObjectWriter ledgers(object.key("ledgers"));
  for (const auto& [partition, ledger] : epoch.ledgers) ledgers.json(base64_encode(partition), ledger_json(ledger));
  ledgers.close();
  std::vector<std::int64_t> ids;
  for (const auto& [pending_id, letter_id] : epoch.retried) ids.insert(ids.end(), {pending_id, letter_id});
  object.json("retried", fmt::format("[{}]", fmt::join(ids, ",")));
  if (epoch.may_repeat) object.json("may_repeat", "true");
  object.close();
  return std::string(out.view());
}

Epoch decode_epoch(std::string_view text) {
  Document document(text);
  const auto part = [&](const char* name) { return sound(document.root.find(name)); };
  Epoch epoch{.number = integer_of(part("number")),
              .state = decode_name(part("state").text(), RunState::failed),
              .this_run = ledger_of(part("this_run")),
              .checkpoints = bytes_by_name(part("checkpoints")),
              .sink_states = bytes_by_name(part("sink_states")),
              .may_repeat = document.root.find("may_repeat") != nullptr};
  for (const auto& [key, value] : part("ledgers").members())
    epoch.ledgers[decode_base64(key.name())] = ledger_of(value);
  const std::span<const json::Value> ids = document.parser.elements(part("retried"), document.arena);
  for (std::size_t at = 0; at + 1 < ids.size(); at += 2)
    epoch.retried.push_back({integer_of(ids[at]), integer_of(ids[at + 1])});
  return epoch;
}

Ledger decode_ledger(std::string_view text) { return ledger_of(Document(text).root); }

std::string decode_base64(std::string_view text) { return sound(base64_decode(text)); }

}  // namespace bycatch::sql
