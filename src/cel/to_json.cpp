#include "cel/to_json.hpp"

#include "cel/containers.hpp"
#include "cel/format.hpp"
#include "cel/numbers.hpp"
#include "core/text.hpp"

#include <fmt/compile.h>

#include <cmath>

namespace bycatch::cel {
namespace {

using Converted = std::expected<json::Value, Value>;

template <class Number>
json::Value number(Context& context, Number value) {
  constexpr std::size_t longest = 32;
  context.reserve(longest);
  char* const start = context.arena().allocate<char>(longest);
  return json::Value::number({start, fmt::format_to(start, FMT_COMPILE("{}"), value)});
}

/// Always a copy, since JSON text must be followed by padding that a program's or a caller's strings may lack.
json::Value string(Context& context, std::string_view text) {
  if (!context.reserve(text.size())) return {};
  return json::Value::string(context.arena().copy(text), context.arena());
}

[[gnu::noinline]] Converted scalar(Context& context, const Value& value, NonFinite non_finite) {
  switch (value.kind()) {
    case Kind::null:
    case Kind::optional: return json::Value();
    case Kind::boolean: return json::Value::boolean(value.as_bool());
    case Kind::int64: return number(context, value.as_int64());
    case Kind::uint64: return number(context, value.as_uint64());
    case Kind::string: return string(context, value.text());
    case Kind::bytes: return string(context, base64_encode(value.text()));
    case Kind::real:
      // Many readers take `-0` for an integer, and lose its sign.
      if (value.as_real() == 0 && std::signbit(value.as_real())) return json::Value::number("-0.0");
      if (std::isfinite(value.as_real())) return number(context, value.as_real());
      if (non_finite == NonFinite::string) break;
      return std::unexpected(context.fail(errors::bad_value, "JSON has no such number", value));
    default: break;
  }
  return string(context, scalar_text(value));
}

Converted array(Context& context, std::span<const Value> items, NonFinite non_finite, int depth) {
  auto* const elements = context.allocate<json::Value>(items.size());
  if (elements == nullptr) return std::unexpected(context.limit_error());
  for (std::size_t at = 0; at < items.size(); ++at) {
    const Converted element = to_json(context, items[at], non_finite, depth + 1);
    if (!element) return element;
    elements[at] = *element;
  }
  return json::Value::array({elements, items.size()});
}

/// An error if the key's text is also a key, as in `{1: 'a', '1': 'b'}`.
[[gnu::noinline]] Value member_name(Context& context, const Value& map, const Value& key) {
  if (key.is(Kind::string)) return context.copy_string(key.text());
  const Value name = context.copy_string(scalar_text(key));
  if (name.is_error() || !MapView(context, map).find(name)) return name;
  return context.fail(errors::bad_value, "two keys of a map are the same in JSON", name);
}

Converted object(Context& context, const Value& map, NonFinite non_finite, int depth) {
  const std::span<const Entry> entries = map.entries();
  auto* const members = context.allocate<json::Member>(entries.size());
  if (members == nullptr) return std::unexpected(context.limit_error());
  for (std::size_t at = 0; at < entries.size(); ++at) {
    const Value name = member_name(context, map, entries[at].key);
    if (name.is_error()) return std::unexpected(name);
    const Converted value = to_json(context, entries[at].value, non_finite, depth + 1);
    if (!value) return value;
    members[at] = {json::Key(name.text()), *value};
  }
  return json::Value::object({members, entries.size()});
}

/// About how long a value is when written. One that a step built has no text to tell.
void reserve_written_size(Context& context, const json::Value& value) {
  if (!context.reserve(value.has_text() ? value.text().size() : 2) || value.has_text()) return;
  if (value.is(json::Kind::object)) {
    for (const json::Member& member : value.members()) {
      context.reserve(member.key.name().size());
      reserve_written_size(context, member.value);
    }
  } else if (value.is(json::Kind::array)) {
    for (const json::Value& element : value.opened_elements()) reserve_written_size(context, element);
  }
}

}  // namespace

Converted to_json(Context& context, const Value& value, NonFinite non_finite, int depth) {
  if (!context.descend(depth)) return std::unexpected(context.limit_error());
  if (const json::Value* source = value.source()) {
    // Nothing is copied here, but a list of many references to the record is as large when it is written.
    reserve_written_size(context, *source);
    return *source;
  }
  if (value.is(Kind::list)) return array(context, value.items(), non_finite, depth);
  if (value.is(Kind::map)) return object(context, value, non_finite, depth);
  if (value.is(Kind::optional) && value.content() != nullptr) {
    return to_json(context, *value.content(), non_finite, depth + 1);
  }
  return scalar(context, value, non_finite);
}

}  // namespace bycatch::cel
