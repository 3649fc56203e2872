#include "cel/times.hpp"

#include "cel/functions.hpp"
#include "core/text.hpp"
#include "core/time_zone.hpp"

#include <absl/time/civil_time.h>

#include <array>
#include <cmath>

namespace bycatch::cel {
namespace {

constexpr std::int64_t millisecond = 1'000'000;
constexpr std::int64_t second = 1000 * millisecond;
constexpr std::int64_t minute = 60 * second;
constexpr std::int64_t hour = 60 * minute;

std::string_view take_while(std::string_view& text, bool (*test)(char)) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, test));
  text.remove_prefix(taken.size());
  return taken;
}

/// 0 for what is no unit.
std::int64_t nanos_in(std::string_view unit) {
  if (unit == "h") return hour;
  if (unit == "m") return minute;
  if (unit == "s") return second;
  if (unit == "ms") return millisecond;
  if (unit == "us" || unit == "\u00B5s" || unit == "\u03BCs") return 1000;
  return unit == "ns" ? 1 : 0;
}

/// Reads `1h30m` or `-1.5s`.
std::optional<Wide> parse_duration(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  if (text == "0") return 0;
  Wide total = 0;
  do {
    const std::string_view whole = take_while(text, is_digit);
    if (text.starts_with('.')) text.remove_prefix(1);
    const std::string_view fraction = take_while(text, is_digit);
    const Wide unit = nanos_in(take_while(text, [](char c) { return !is_digit(c) && c != '.'; }));
    const auto count = parse_integer<std::uint64_t>(whole.empty() && !fraction.empty() ? "0" : whole);
    if (unit == 0 || !count || total > UINT64_MAX) return std::nullopt;
    Wide part = 0;
    for (std::size_t at = fraction.size(); at-- > 0;) part = (part + (fraction[at] - '0') * unit) / 10;
    total += *count * unit + part;
  } while (!text.empty());
  return is_negative ? -total : total;
}

Value to_duration(Context& context, Arguments arguments) {
  const Value& value = arguments[0];
  if (value.is(Kind::duration)) return value;
  if (!value.is(Kind::string)) return context.mismatch("duration", arguments);
  const auto nanos = parse_duration(value.text());
  return nanos ? make_duration(context, *nanos)
               : context.fail(errors::bad_value, "expected a duration such as 1h30m", value);
}

Value to_timestamp(Context& context, Arguments arguments) {
  const Value& value = arguments[0];
  if (value.is(Kind::timestamp)) return value;
  if (is_integer(value)) return make_timestamp(context, widen(value) * second);
  if (value.is_json_number()) {
    // A double holds today's seconds only to about a microsecond.
    const double micros = std::round(std::clamp(value.as_real(), -1e12, 1e12) * 1e6);
    if (std::isnan(micros)) return context.fail(errors::bad_value, "timestamp out of range");
    const auto whole = whole_value(value);
    return make_timestamp(context, whole ? *whole * second : static_cast<Wide>(micros) * 1000);
  }
  if (!value.is(Kind::string)) return context.mismatch("timestamp", arguments);
  const auto time = parse_iso_time(value.text());
  if (!time || !time->is_rfc3339) {
    return context.fail(errors::bad_value, "expected a timestamp such as 2024-01-31T08:30:00Z", value);
  }
  if (!time->instant().in_years_1_to_9999()) return context.fail(errors::bad_value, "timestamp out of range", value);
  return Value::timestamp(time->instant());
}

enum class Part : std::uint8_t {
  year,
  month,
  date,
  day_of_month,
  day_of_week,
  day_of_year,
  hours,
  minutes,
  seconds,
  millis
};

std::int64_t part_of_timestamp(Part part, const absl::CivilSecond& time, std::int32_t nanos) {
  switch (part) {
    case Part::year: return time.year();
    case Part::month: return time.month() - 1;
    case Part::date: return time.day();
    case Part::day_of_month: return time.day() - 1;
    // Abseil counts from Monday, and CEL from Sunday.
    case Part::day_of_week: return (static_cast<int>(absl::GetWeekday(time)) + 1) % 7;
    case Part::day_of_year: return absl::GetYearDay(time) - 1;
    case Part::hours: return time.hour();
    case Part::minutes: return time.minute();
    case Part::seconds: return time.second();
    case Part::millis: break;
  }
  return nanos / millisecond;
}

std::int64_t part_of_duration(Part part, std::int64_t nanos) {
  switch (part) {
    case Part::hours: return nanos / hour;
    case Part::minutes: return nanos / minute;
    case Part::seconds: return nanos / second;
    default: return nanos % second / millisecond;
  }
}

/// Finding a zone takes a lock that all threads share, and a rule nearly always asks for the same one again.
const std::optional<absl::TimeZone>& zone_named(Context& context, std::string_view name) {
  thread_local std::string last_name;
  thread_local std::optional<absl::TimeZone> last_zone;
  if (name != last_name) {
    context.spend(200);
    last_zone = find_time_zone(name);
    last_name = last_zone ? name : "";
  }
  return last_zone;
}

Value get_part(Part part, Context& context, Arguments arguments) {
  const Value& time = arguments[0];
  if (time.is(Kind::duration) && arguments.size() == 1) return Value::int64(part_of_duration(part, time.as_int64()));
  if (!time.is(Kind::timestamp)) return context.mismatch("a part of a time", arguments);
  const Instant instant = time.instant();
  if (arguments.size() == 1) {
    return Value::int64(part_of_timestamp(part, absl::CivilSecond(1970) + instant.seconds, instant.nanos));
  }
  const auto& zone = zone_named(context, arguments[1].text());
  if (!zone) return context.fail(errors::bad_value, "unknown time zone", arguments[1]);
  return Value::int64(
      part_of_timestamp(part, absl::ToCivilSecond(absl::FromUnixSeconds(instant.seconds), *zone), instant.nanos));
}

template <Part part>
Value get(Context& context, Arguments arguments) {
  return get_part(part, context, arguments);
}

}  // namespace

Wide nanos_of(const Value& time) {
  if (time.is(Kind::duration)) return time.as_int64();
  return Wide{time.instant().seconds} * second + time.instant().nanos;
}

Value make_timestamp(Context& context, Wide nanos) {
  const Wide fraction = (nanos % second + second) % second;
  const Wide seconds = std::clamp<Wide>((nanos - fraction) / second, INT64_MIN, INT64_MAX);
  const Instant instant{static_cast<std::int64_t>(seconds), static_cast<std::int32_t>(fraction)};
  if (!instant.in_years_1_to_9999()) return context.fail(errors::bad_value, "timestamp out of range");
  return Value::timestamp(instant);
}

Value make_duration(Context& context, Wide nanos) {
  if (nanos < INT64_MIN || nanos > INT64_MAX) return context.fail(errors::bad_value, "duration out of range");
  return Value::duration(static_cast<std::int64_t>(nanos));
}

std::string duration_text(std::int64_t nanos) {
  std::string text = (nanos < 0 ? "-" : "") + std::to_string(std::abs(nanos / second));
  if (nanos % second != 0) {
    text += '.' + std::to_string(second + std::abs(nanos % second)).substr(1);
    text.erase(text.find_last_not_of('0') + 1);
  }
  return text + 's';
}

std::span<const Function> time_functions() {
  using enum Function::Style;
  static constexpr auto table = std::to_array<Function>({
      {"timestamp", global, "*", to_timestamp},
      {"duration", global, "*", to_duration},
      {"getFullYear", method, "t|s", get<Part::year>},
      {"getMonth", method, "t|s", get<Part::month>},
      {"getDate", method, "t|s", get<Part::date>},
      {"getDayOfMonth", method, "t|s", get<Part::day_of_month>},
      {"getDayOfWeek", method, "t|s", get<Part::day_of_week>},
      {"getDayOfYear", method, "t|s", get<Part::day_of_year>},
      {"getHours", method, "*|s", get<Part::hours>},
      {"getMinutes", method, "*|s", get<Part::minutes>},
      {"getSeconds", method, "*|s", get<Part::seconds>},
      {"getMilliseconds", method, "*|s", get<Part::millis>},
  });
  return table;
}

}  // namespace bycatch::cel
