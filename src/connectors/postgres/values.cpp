#include "connectors/postgres/values.hpp"

#include "core/calendar.hpp"
#include "core/text.hpp"
#include "json/number.hpp"
#include "json/writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace bycatch::pgsink {
namespace {

using Kind = Type::Kind;

constexpr Unfit would_round{"would_round",
                            "the column would round it; round it in a step, or set `rounding: allow` on the sink"};
constexpr Unfit would_cut{"too_long", "the column would cut it short"};
constexpr Unfit holds_nul{"nul_in_text", "PostgreSQL's text cannot hold the character U+0000"};
constexpr Unfit not_bytes{"not_base64", "a bytea column takes base64, or hex after `\\x`"};
constexpr Unfit not_a_moment{"not_a_time",
                             "it is not an ISO 8601 date or time; a `fields` step can read other formats"};
constexpr Unfit has_offset{"has_offset", "the column would drop its offset from UTC"};

constexpr std::int64_t seconds_in_day = 86'400;
constexpr int max_integer_digits = 19;

/// The last place after the point that is not zero: 2 for `1.250`, and -2 for `300`. Takes any spelling that the server
/// does, such as `+.5e1`.
std::int64_t last_place(std::string_view number) {
  std::int64_t exponent = 0;
  const auto* const letter = std::ranges::find(number, 'e', [](char c) { return to_lower(c); });
  if (letter != number.end()) {
    std::string_view digits = trim({letter + 1, number.end()});
    if (digits.starts_with('+')) digits.remove_prefix(1);
    // The server refuses an exponent that is out of this range.
    exponent = std::clamp<std::int64_t>(json::to_int64(digits).value_or(0), INT32_MIN, INT32_MAX);
  }
  std::int64_t place = 0;
  std::optional<std::int64_t> last;
  std::optional<std::int64_t> point;
  for (const char c : std::string_view(number.begin(), letter)) {
    if (c == '.') point = place;
    if (is_digit(c)) ++place;
    if (is_digit(c) && c != '0') last = place;
  }
  return last ? *last - point.value_or(place) - exponent : INT64_MIN;
}

bool is_plain_integer(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

int significant_digits(std::string_view fraction) { return static_cast<int>(fraction.find_last_not_of('0') + 1); }

bool would_be_cut(std::string_view text, const Type& type) {
  if (type.max_bytes) return text.size() > *type.max_bytes;
  // Other characters beyond the limit are refused by the server.
  return type.max_chars && text.ends_with(' ') && count_code_points(text) > *type.max_chars;
}

std::optional<Unfit> check_time_of_day(std::string_view text, const Type& type, bool allows_rounding) {
  const std::size_t sign = text.find_first_of("+-");
  if (type.kind == Kind::time && sign != std::string_view::npos && text.find_first_not_of("0:", sign + 1) != text.npos)
    return has_offset;
  const std::size_t point = text.find('.');
  if (allows_rounding || point == std::string_view::npos) return {};
  const std::string_view rest = text.substr(point + 1);
  if (significant_digits(rest.substr(0, rest.find_first_not_of("0123456789"))) > type.scale) return would_round;
  return {};
}

}  // namespace

Speller::Spelling Speller::spell(const json::Value& value, const Type& type) {
  if (!type.is_array) return spell_element(value, type);
  if (!value.is(json::Kind::array)) return spell_element(value, {});
  std::string literal;
  if (const auto unfit = append_array(value, type, literal)) return std::unexpected(*unfit);
  return arena_.copy(literal);
}

Speller::Spelling Speller::spell_element(const json::Value& value, const Type& type) {
  std::string_view text = value.text();
  // A CSV cell has no type, so for a JSON column it is JSON text.
  if (value.is(json::Kind::string) && (type.kind != Kind::json || value.is_cell())) {
    text = parser_.decode(value, arena_);
    if (value.is_escaped() && text.contains('\0')) return std::unexpected(holds_nul);
  } else if (!value.is(json::Kind::number) && !value.is(json::Kind::boolean)) {
    text = json_text(value);
  }
  switch (type.kind) {
    case Kind::text:
      if (would_be_cut(text, type)) return std::unexpected(would_cut);
      return text;
    case Kind::integer:
    case Kind::decimal:
    case Kind::float4:
    case Kind::float8: return spell_number(text, type);
    case Kind::date:
    case Kind::timestamp:
    case Kind::timestamp_with_zone: return spell_moment(text, type);
    case Kind::time:
    case Kind::time_with_zone:
      if (const auto unfit = check_time_of_day(text, type, allows_rounding_)) return std::unexpected(*unfit);
      return text;
    case Kind::bytes: return value.is(json::Kind::string) ? spell_bytes(text) : std::unexpected(not_bytes);
    case Kind::json:
    case Kind::other: break;
  }
  return text;
}

Speller::Spelling Speller::spell_number(std::string_view text, const Type& type) {
  if (type.kind == Kind::integer) {
    if (is_plain_integer(text) || !json::is_number(text)) return text;
    const json::Decimal number(text);
    return number.is_whole() && number.magnitude() <= max_integer_digits ? arena_.copy(number.whole_digits()) : text;
  }
  if (allows_rounding_) return text;
  const bool is_kept = type.kind == Kind::float4   ? json::survives_as<float>(text)
                       : type.kind == Kind::float8 ? json::survives_as<double>(text)
                                                   : !type.scale || last_place(text) <= *type.scale;
  if (!is_kept) return std::unexpected(would_round);
  return text;
}

/// The server would guess at `01/02/03`, take `now` for the time, and drop an offset where the column has no zone.
Speller::Spelling Speller::spell_moment(std::string_view text, const Type& type) {
  const std::optional<IsoTime> time = parse_iso_time(text);
  if (!time) {
    if (text == "infinity" || text == "-infinity") return text;
    return std::unexpected(not_a_moment);
  }
  const Instant instant = time->instant();
  if (!instant.in_years_1_to_9999()) return std::unexpected(not_a_moment);
  const bool is_kept = significant_digits(time->fraction) <= type.scale.value_or(0) &&
                       (type.kind != Kind::date || instant.seconds % seconds_in_day == 0);
  if (!is_kept && !allows_rounding_) return std::unexpected(would_round);
  if (!time->has_time || (time->is_rfc3339 && time->offset_seconds == 0)) return text;
  return arena_.copy(format_utc(instant.seconds, time->fraction));
}

Speller::Spelling Speller::spell_bytes(std::string_view text) {
  if (text.starts_with("\\x")) return text;
  const std::optional<std::string> bytes = base64_decode(text);
  if (!bytes) return std::unexpected(not_bytes);
  constexpr std::string_view digits = "0123456789abcdef";
  scratch_.clear();
  scratch_.append("\\x");
  for (const char c : *bytes) {
    scratch_.append(digits[static_cast<unsigned char>(c) >> 4U]);
    scratch_.append(digits[static_cast<unsigned char>(c) & 15U]);
  }
  return arena_.copy(scratch_.view());
}

std::optional<Unfit> Speller::append_array(const json::Value& array, const Type& type, std::string& out) {
  out += '{';
  bool is_first = true;
  std::optional<std::size_t> depth_of_first;
  for (const json::Value& element : parser_.elements(array, arena_)) {
    if (!std::exchange(is_first, false)) out += type.delimiter;
    const std::size_t start = out.size();
    if (element.is(json::Kind::null)) {
      out += "NULL";
    } else if (element.is(json::Kind::array) && type.kind != Kind::json) {
      if (const auto unfit = append_array(element, type, out)) return unfit;
    } else {
      const Spelling text = spell_element(element, type);
      if (!text) return text.error();
      out += '"';
      for (const char c : *text) {
        if (c == '"' || c == '\\') out += '\\';
        out += c;
      }
      out += '"';
    }
    // Servers before 17 reshape some such arrays in silence.
    const std::size_t depth = out.find_first_not_of('{', start) - start;
    if (depth != depth_of_first.value_or(depth) || (depth > 0 && out[start + depth] == '}'))
      return Unfit{"ragged_array", "the arrays in an array must be of one shape, and not empty"};
    depth_of_first = depth;
  }
  out += '}';
  return {};
}

std::string_view Speller::json_text(const json::Value& value) {
  if (value.has_text() && !value.is(json::Kind::string)) return value.text();
  scratch_.clear();
  json::write(value, scratch_);
  return arena_.copy(scratch_.view());
}

bool looks_wrong(std::string_view text, const Type& type) {
  if (type.is_array) return false;
  switch (type.kind) {
    case Kind::text:
      return type.max_chars && text.size() > *type.max_chars && count_code_points(text) > *type.max_chars;
    case Kind::integer:
      return text.empty() || std::ranges::any_of(text, [](char c) { return c == '.' || is_letter(c); });
    case Kind::decimal:
    case Kind::float4:
    case Kind::float8:
      if (std::ranges::any_of(text, is_digit)) return false;
      return to_lower(text) != "nan" && !to_lower(text).contains("inf");
    default: return false;
  }
}

}  // namespace bycatch::pgsink
