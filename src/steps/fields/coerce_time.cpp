#include "core/calendar.hpp"
#include "steps/fields/coerce.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bycatch::steps::fields {
namespace {

using json::Value;

/// What a text says, before a zone is applied.
struct Reading {
  std::int64_t local_seconds = 0;
  std::string fraction;
  std::optional<int> offset_seconds;
};

const absl::CivilSecond epoch(1970, 1, 1);

/// Digits of a second's fraction that the unit counts in.
std::optional<int> epoch_unit(std::string_view format) {
  if (format == "unix") return 0;
  if (format == "unix_ms") return 3;
  if (format == "unix_us") return 6;
  return std::nullopt;
}

std::optional<Reading> read_epoch_count(std::string_view text, int unit_digits) {
  if (!json::is_number(text) || text.find_first_of("eE") != std::string_view::npos) return std::nullopt;
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  const std::size_t point = std::min(text.find('.'), text.size());
  const std::string whole = std::string(unit_digits, '0').append(text.substr(0, point));
  const auto seconds = json::to_int64(whole.substr(0, whole.size() - unit_digits));
  if (!seconds || *seconds > 1'000'000'000'000) return std::nullopt;

  Reading reading{*seconds, whole.substr(whole.size() - unit_digits), 0};
  reading.fraction += text.substr(std::min(point + 1, text.size()));
  reading.fraction.erase(reading.fraction.find_last_not_of('0') + 1);
  if (negative) {
    // -1.25 is 0.75 past -2.
    reading.local_seconds = -*seconds - (reading.fraction.empty() ? 0 : 1);
    for (char& digit : reading.fraction) digit = static_cast<char>('9' - digit + '0');
    if (!reading.fraction.empty()) ++reading.fraction.back();
  }
  return reading;
}

bool has_any(std::string_view format, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return format.contains(part); });
}

std::optional<Reading> read_format(std::string_view text, std::string format) {
  if (const auto unit = epoch_unit(format)) return read_epoch_count(text, *unit);
  // Abseil spells these its own way. Its %Y takes any number of digits, which misreads `20240131` and `1/2/24`.
  for (const auto& [from, to] : {std::pair{"%S.%f", "%E*S"}, {"%Y", "%E4Y"}, {"%z", "%Ez"}}) {
    if (const std::size_t at = format.find(from); at != std::string::npos) format.replace(at, std::strlen(from), to);
  }
  absl::Time time;
  if (text.contains('\0') || !absl::ParseTime(format, std::string(text), &time, nullptr)) return std::nullopt;
  // Abseil takes these words under any format.
  if (time == absl::InfiniteFuture() || time == absl::InfinitePast()) return std::nullopt;

  const timespec parts = absl::ToTimespec(time);
  Reading reading{parts.tv_sec, fmt::format("{:09}", parts.tv_nsec)};
  // It stops at nanoseconds, so finer digits come from the text.
  if (const std::size_t point = text.find("." + reading.fraction); point != std::string_view::npos)
    reading.fraction = text.substr(point + 1, text.find_first_not_of("0123456789", point + 1) - point - 1);
  reading.fraction.erase(reading.fraction.find_last_not_of('0') + 1);
  if (has_any(format, {"%Ez", "%E*z", "%s", "GMT", "UTC"}) || format.ends_with('Z')) reading.offset_seconds = 0;
  return reading;
}

/// Spellings that can mean only one day.
std::optional<Reading> read_unambiguous(std::string_view text) {
  if (text.size() > 64) return std::nullopt;
  const bool names_month = std::ranges::count_if(text, is_letter) >= 3;
  static const std::vector<std::string> numeric = {"%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d"};
  static const std::vector<std::string> named = {"%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y", "%a, %d %b %Y"};
  for (const std::string& day : names_month ? named : numeric) {
    for (const char* time :
         {"", " %H:%M", " %H:%M:%E*S", " %H:%M:%S GMT", " %H:%M:%E*S %z", " %I:%M %p", " %I:%M:%S %p"}) {
      if (auto reading = read_format(text, day + time)) return reading;
    }
  }
  return std::nullopt;
}

std::expected<Reading, const char*> read(const Field& field, std::string_view text, const std::optional<IsoTime>& iso) {
  std::optional<Reading> found;
  for (const std::string& format : field.formats) {
    std::optional<Reading> reading = read_format(text, format);
    if (found && reading && reading->local_seconds != found->local_seconds) {
      return std::unexpected("two of the formats read it differently");
    }
    if (reading) found = std::move(reading);
  }
  if (found) return *found;
  if (iso) return Reading{iso->local_seconds, std::string(iso->fraction), iso->offset_seconds};
  if (!field.formats.empty()) return std::unexpected("it does not fit `format`, or no such day exists");
  if (json::is_number(text))
    return std::unexpected("set `format` to say what the number means, such as unix or unix_ms");
  if (auto reading = read_unambiguous(text)) return *reading;
  const bool starts_with_day_or_month = text.find_first_of("/.-") <= 2 && is_digit(text[0]);
  return std::unexpected(
      starts_with_day_or_month
          ? "set `format` to say whether the day or the month comes first, such as \"%d/%m/%Y\""
          : "no such day or time exists, its zone is an abbreviation, or `format` must say how it is written");
}

Value date_value(absl::CivilSecond time, Arena& arena) {
  return Value::quoted(arena.copy(fmt::format("{:04}-{:02}-{:02}", time.year(), time.month(), time.day())));
}

absl::CivilSecond in_zone(std::int64_t seconds, const Field& field) {
  return absl::ToCivilSecond(absl::FromUnixSeconds(seconds), field.zone);
}

}  // namespace

Coerced to_time(const Field& field, const Value& value, std::string_view text, Arena& arena) {
  if (!value.is(json::Kind::string) && !value.is(json::Kind::number)) return std::unexpected("");
  text = trim(text);
  const std::optional<IsoTime> iso = parse_iso_time(text);
  if (iso && field.formats.empty() && !text.starts_with("0000")) {
    const bool is_normal = field.type == Type::date ? !iso->has_time : iso->is_rfc3339 && text.back() == 'Z';
    if (is_normal) return Value::quoted(text);
  }

  const auto reading = read(field, text, iso);
  if (!reading) return std::unexpected(reading.error());
  std::int64_t seconds = reading->local_seconds - reading->offset_seconds.value_or(0);
  const std::unexpected<const char*> out_of_range("its year is out of range");

  if (field.type == Type::date) {
    const auto local =
        field.has_zone && reading->offset_seconds ? in_zone(seconds, field) : epoch + reading->local_seconds;
    if (absl::CivilDay(local) != local || reading->fraction.find_first_not_of('0') != std::string::npos) {
      return std::unexpected("its time of day would be lost");
    }
    if (!Instant{local - epoch}.in_years_1_to_9999()) return out_of_range;
    return date_value(local, arena);
  }
  if (!reading->offset_seconds) {
    const auto lookup = field.zone.At(epoch + reading->local_seconds);
    if (lookup.kind != absl::TimeZone::TimeInfo::UNIQUE) {
      return std::unexpected("the clocks changed then, so in `timezone` that time came twice or never");
    }
    seconds = absl::ToUnixSeconds(lookup.pre);
  }
  if (!Instant{seconds}.in_years_1_to_9999()) return out_of_range;
  return Value::quoted(arena.copy(format_utc(seconds, reading->fraction)));
}

Value time_value(const Field& field, Time time, Arena& arena) {
  if (field.type == Type::date) return date_value(in_zone(Instant::of(time).seconds, field), arena);
  return Value::quoted(arena.copy(format_utc(time)));
}

bool is_time_format(std::string_view format) {
  if (epoch_unit(format) || has_any(format, {"%F", "%D", "%s"})) return true;
  return has_any(format, {"%Y", "%y"}) && has_any(format, {"%m", "%b", "%B"}) && has_any(format, {"%d", "%e"});
}

}  // namespace bycatch::steps::fields
