#include "core/text.hpp"
#include "json/copy.hpp"
#include "json/number.hpp"
#include "json/parser.hpp"
#include "json/writer.hpp"
#include "library/json_access.hpp"
#include "steps/decode.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bycatch {
namespace {

using json::Kind;
using json::Value;

/// For text that this class wrote, which may be nested deeper than input may.
json::Parser& trusting_parser() {
  thread_local json::Parser parser(json::highest_max_depth);
  return parser;
}

[[noreturn]] void refuse(std::string_view name, const char* type, std::string_view problem) {
  const std::string message =
      name.empty() ? fmt::format("the value {}", problem) : fmt::format("{}: {}", name, problem);
  throw Exception({Category::validation, type, message, message});
}

/// A copy of what `make(arena)` gives, so that it keeps no other value alive.
template <class Make>
Json build(Make make) {
  Arena arena;
  const Value value = make(arena);
  if (json::is_deeper_than(json::highest_max_depth, value, trusting_parser(), arena))
    refuse({}, "too_deep", fmt::format("is nested more than {} levels deep", json::highest_max_depth));
  return JsonAccess::copy_of(value);
}

const Value& expect(const Json& json, std::string_view name, Kind kind) {
  const Value& value = JsonAccess::view_of(json);
  if (!value.is(kind))
    refuse(name, "wrong_type", fmt::format("must be {}, not {}", name_of(kind), name_of(value.kind())));
  return value;
}

std::string_view copy_text(std::string_view text, Arena& arena) {
  if (!is_utf8(text)) refuse({}, "invalid_utf8", "is not UTF-8 text");
  return arena.copy(text);
}

}  // namespace

const Value& JsonAccess::view_of(const Json& json) {
  static constexpr Value null;
  return json.value_ ? *json.value_ : null;
}

Json JsonAccess::copy_of(const Value& value, std::string_view name) {
  const std::size_t bytes = json::copy_bytes(value);
  // Of words, for their alignment.
  const auto memory =
      std::make_shared_for_overwrite<std::uint64_t[]>((bytes + name.size()) / 8 + 1);  // NOLINT(*-avoid-c-arrays)
  char* const start = reinterpret_cast<char*>(memory.get());
  return part_of(memory, json::copy_to({start, bytes}, value), {start + bytes, name.copy(start + bytes, name.size())});
}

Value JsonAccess::copy_into(const Json& json, Arena& arena) {
  const std::size_t bytes = json::copy_bytes(view_of(json));
  return json::copy_to({static_cast<char*>(arena.allocate(bytes, alignof(json::Member))), bytes}, view_of(json));
}

Result<> JsonAccess::check_depth(const Json& json, const Limits& limits, Arena& arena) {
  const Value& value = view_of(json);
  const bool is_parsed = value.has_text() && limits.depth >= json::default_max_depth;
  if (is_parsed || !json::is_deeper_than(limits.depth, value, trusting_parser(), arena)) return {};
  return std::unexpected(steps::error_of({.kind = json::ParseError::Kind::too_deep}, limits));
}

Json JsonAccess::part_of(const std::shared_ptr<const void>& whole, const Value& part, std::string_view name) {
  Json json;
  json.value_ = {whole, &part};
  json.name_ = name;
  return json;
}

Json::Json(std::string_view text)
    : Json(build([&](Arena& arena) { return Value::string(copy_text(text, arena), arena); })) {}

Json Json::from_token(const std::string& token) {
  Result<Json> parsed = parse(token);
  if (!parsed) refuse({}, "not_finite", "is NaN or infinite, which JSON cannot hold");
  return *std::move(parsed);
}

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json object = build([](Arena&) { return Value::object({}); });
  for (const auto& [key, value] : members) object = object.with(key, value);
  return object;
}

Json Json::array(const std::vector<Json>& elements) {
  return build([&](Arena& arena) {
    auto* const values = arena.allocate<Value>(elements.size());
    for (std::size_t i = 0; i < elements.size(); ++i) std::construct_at(values + i, JsonAccess::view_of(elements[i]));
    return Value::array({values, elements.size()});
  });
}

Result<Json> Json::parse(std::string_view text) {
  if (text.size() > json::max_record_bytes) return poison("the text is too large to parse", "too_large");
  thread_local json::Parser parser;
  thread_local Arena scratch;
  const auto parsed = parser.parse(scratch.copy(text), scratch);
  Result<Json> result =
      parsed ? Result<Json>(JsonAccess::copy_of(*parsed)) : std::unexpected(steps::error_of(parsed.error(), {}));
  scratch.reset();
  return result;
}

bool Json::is_null() const { return JsonAccess::view_of(*this).is(Kind::null); }
bool Json::is_bool() const { return JsonAccess::view_of(*this).is(Kind::boolean); }
bool Json::is_number() const { return JsonAccess::view_of(*this).is(Kind::number); }
bool Json::is_string() const { return JsonAccess::view_of(*this).is(Kind::string); }
bool Json::is_array() const { return JsonAccess::view_of(*this).is(Kind::array); }
bool Json::is_object() const { return JsonAccess::view_of(*this).is(Kind::object); }

std::optional<Json> Json::find(std::string_view key) const {
  for (const json::Member& member : expect(*this, name_, Kind::object).members()) {
    if (member.key.name() == key && !member.value.is(Kind::null))
      return JsonAccess::part_of(value_, member.value, member.key.name());
  }
  return std::nullopt;
}

Json Json::at(std::string_view key) const {
  std::optional<Json> member = find(key);
  if (!member) refuse(key, "missing_field", "required, but missing or null");
  return *std::move(member);
}

std::vector<std::string> Json::keys() const {
  std::vector<std::string> names;
  for (const json::Member& member : expect(*this, name_, Kind::object).members()) names.emplace_back(member.key.name());
  return names;
}

std::vector<Json> Json::elements() const {
  Arena arena;
  std::vector<Json> elements;
  for (const Value& element : trusting_parser().elements(expect(*this, name_, Kind::array), arena)) {
    elements.push_back(JsonAccess::copy_of(element, name_));
  }
  return elements;
}

std::string Json::as_string() const {
  Arena arena;
  return std::string(trusting_parser().decode(expect(*this, name_, Kind::string), arena));
}

std::int64_t Json::as_int() const {
  const auto exact = json::Decimal(expect(*this, name_, Kind::number).text()).as_int64();
  if (!exact) refuse(name_, "wrong_type", "must be a whole number that fits 64 bits");
  return *exact;
}

double Json::as_double() const {
  const auto number = json::to_double(expect(*this, name_, Kind::number).text());
  if (!number) refuse(name_, "wrong_type", "must be a number that fits a double");
  return *number;
}

bool Json::as_bool() const { return expect(*this, name_, Kind::boolean).is_true(); }

Json Json::with(std::string_view key, const Json& value) const {
  const std::span<const json::Member> before = expect(*this, name_, Kind::object).members();
  return build([&](Arena& arena) {
    const json::Member added{json::Key(copy_text(key, arena)), JsonAccess::view_of(value)};
    auto* const members = arena.allocate<json::Member>(before.size() + 1);
    json::Member* const end = std::uninitialized_copy(before.begin(), before.end(), members);
    json::Member* const place = std::ranges::find(members, end, added.key, &json::Member::key);
    std::construct_at(place, added);
    return Value::object({members, place == end ? end + 1 : end});
  });
}

Json Json::without(std::string_view key) const {
  const std::span<const json::Member> before = expect(*this, name_, Kind::object).members();
  return build([&](Arena& arena) {
    auto* const members = arena.allocate<json::Member>(before.size());
    json::Member* end = members;
    for (const json::Member& member : before) {
      if (member.key.name() != key) std::construct_at(end++, member);
    }
    return Value::object({members, end});
  });
}

std::string Json::text() const { return json::to_string(JsonAccess::view_of(*this)); }

Json Codec<Json>::decode(std::string_view bytes) {
  Result<Json> parsed = Json::parse(bytes);
  if (!parsed) throw Exception(std::move(parsed.error()));
  return *std::move(parsed);
}

}  // namespace bycatch
