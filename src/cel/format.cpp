#include "cel/format.hpp"

#include "cel/containers.hpp"
#include "cel/numbers.hpp"
#include "cel/times.hpp"
#include "core/text.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace bycatch::cel {
namespace {

constexpr int default_precision = 6;
constexpr int highest_precision = 1000;

/// Each run of bytes that are not UTF-8 becomes one replacement character.
std::string repair_utf8(std::string_view bytes) {
  std::string text;
  for (bool is_in_run = false; !bytes.empty();) {
    const std::size_t valid = valid_utf8_prefix(bytes);
    if (valid > 0 || !is_in_run) text += valid > 0 ? bytes.substr(0, valid) : "\uFFFD";
    is_in_run = valid == 0;
    bytes.remove_prefix(std::max(valid, 1UZ));
  }
  return text;
}

std::string in_base(Wide number, int base) {
  std::array<char, 64> digits{};
  const auto size = static_cast<std::uint64_t>(number < 0 ? -number : number);
  char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), size, base).ptr;
  return (number < 0 ? "-" : "") + std::string(digits.data(), end);
}

void append(Context& context, std::string_view text, std::string& out) {
  if (context.reserve(text.size())) out += text;
}

void append_value(Context& context, const Value& value, int depth, std::string& out);

/// In the order of the keys' texts.
void append_map(Context& context, const MapView& map, int depth, std::string& out) {
  std::vector<std::pair<std::string, std::size_t>> keys;
  for (std::size_t at = 0; at < map.size() && context.spend(10); ++at) {
    keys.emplace_back(scalar_text(map.key(at)), at);
    context.reserve(keys.back().first.size());
  }
  std::ranges::sort(keys);
  append(context, "{", out);
  for (const auto& key : keys) {
    if (&key != keys.data()) append(context, ", ", out);
    append(context, key.first + ": ", out);
    append_value(context, map.value(key.second), depth + 1, out);
  }
  append(context, "}", out);
}

void append_value(Context& context, const Value& value, int depth, std::string& out) {
  if (!context.descend(depth)) return;
  if (value.is(Kind::map)) {
    append_map(context, {context, value}, depth, out);
  } else if (value.is(Kind::list)) {
    const ListView list(context, value);
    append(context, "[", out);
    for (std::size_t at = 0; at < list.size() && context.spend(1); ++at) {
      if (at > 0) append(context, ", ", out);
      append_value(context, list[at], depth + 1, out);
    }
    append(context, "]", out);
  } else if (value.is(Kind::optional) && value.content() != nullptr) {
    append_value(context, *value.content(), depth + 1, out);
  } else {
    append(context, scalar_text(value), out);
  }
}

/// Any clause but `%s`. Empty if it does not take this value.
std::optional<std::string> format_clause(char verb, int precision, const Value& value) {
  const auto whole = is_integer(value) || value.is_json_number() ? whole_value(value) : std::nullopt;
  switch (verb) {
    case 'd': return value.is_number() ? std::optional(scalar_text(value)) : std::nullopt;
    case 'f':
    case 'e':
      if (!value.is_number()) return std::nullopt;
      if (verb == 'f' && !value.is(Kind::real)) {
        return scalar_text(value) + (precision > 0 ? "." : "") + std::string(static_cast<std::size_t>(precision), '0');
      }
      if (!std::isfinite(to_real(value))) return real_text(to_real(value));
      return fmt::format(fmt::runtime(verb == 'f' ? "{:.{}f}" : "{:.{}e}"), to_real(value), precision);
    case 'b':
      if (value.is(Kind::boolean)) return value.as_bool() ? "1" : "0";
      return whole ? std::optional(in_base(*whole, 2)) : std::nullopt;
    case 'o': return whole ? std::optional(in_base(*whole, 8)) : std::nullopt;
    default: break;
  }
  if (!whole && !value.is(Kind::string) && !value.is(Kind::bytes)) return std::nullopt;
  std::string hex = whole ? in_base(*whole, 16) : "";
  for (const char c : whole ? std::string_view() : value.text()) {
    const auto byte = static_cast<unsigned char>(c);
    hex += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  }
  if (verb == 'X') {
    for (char& c : hex) c = is_letter(c) ? static_cast<char>(c ^ 0x20) : c;
  }
  return hex;
}

/// Takes `.2` off the front of a clause. Empty if it is malformed.
std::optional<int> take_precision(std::string_view& rest) {
  if (!rest.starts_with('.')) return default_precision;
  const std::size_t end = std::min(rest.find_first_not_of("0123456789", 1), rest.size());
  const auto precision = parse_integer<int>(rest.substr(1, end - 1));
  rest.remove_prefix(end);
  return precision && *precision <= highest_precision ? precision : std::nullopt;
}

}  // namespace

std::string scalar_text(const Value& value) {
  switch (value.kind()) {
    case Kind::null: return "null";
    case Kind::boolean: return value.as_bool() ? "true" : "false";
    case Kind::int64: return std::to_string(value.as_int64());
    case Kind::uint64: return std::to_string(value.as_uint64());
    case Kind::real: return real_text(value.as_real());
    case Kind::long_integer: return std::string(value.source()->text());
    case Kind::string:
    case Kind::type: return std::string(value.text());
    case Kind::bytes: return repair_utf8(value.text());
    case Kind::timestamp: return format_utc(value.instant());
    case Kind::duration: return duration_text(value.as_int64());
    default: return std::string(value.is_empty_optional() ? "null" : name_of(value.kind()));
  }
}

Value format_string(Context& context, Arguments arguments) {
  const ListView values(context, arguments[1]);
  std::string_view rest = arguments[0].text();
  std::string out;
  std::size_t used = 0;
  while (context.spend(4)) {
    const std::size_t percent = rest.find('%');
    append(context, rest.substr(0, percent), out);
    if (percent == std::string_view::npos) return Value::string(context.arena().copy(out));
    rest.remove_prefix(percent + 1);
    if (rest.starts_with('%')) {
      append(context, "%", out);
    } else {
      const auto precision = take_precision(rest);
      if (!precision || rest.empty() || !std::string_view("sdfeboxX").contains(rest[0])) {
        return context.fail(errors::bad_value, "format() has an invalid clause", arguments[0]);
      }
      if (used == values.size()) return context.fail(errors::bad_value, "format() has more clauses than values");
      const Value value = values[used++];
      if (rest[0] == 's') {
        append_value(context, value, 0, out);
      } else if (const auto text = format_clause(rest[0], *precision, value)) {
        append(context, *text, out);
      } else {
        return context.mismatch(std::string{'%', rest[0]}, {value});
      }
    }
    rest.remove_prefix(1);
  }
  return context.limit_error();
}

}  // namespace bycatch::cel
