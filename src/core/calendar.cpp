#include "core/calendar.hpp"

#include "core/text.hpp"

#include <fmt/compile.h>

namespace bycatch {
namespace {

namespace chrono = std::chrono;

/// Takes parts off the front of a text, and remembers whether any was missing.
struct Scanner {
  std::string_view rest;
  bool ok = true;

  bool take(char c) {
    if (!rest.starts_with(c)) return false;
    rest.remove_prefix(1);
    return true;
  }
  void need(char c) { ok &= take(c); }
  int two_digits(int highest) {
    if (rest.size() < 2 || !is_digit(rest[0]) || !is_digit(rest[1])) {
      ok = false;
      return 0;
    }
    const int number = (rest[0] - '0') * 10 + (rest[1] - '0');
    rest.remove_prefix(2);
    ok &= number <= highest;
    return number;
  }
};

void scan_offset(Scanner& scan, IsoTime& time) {
  if (scan.take(' ')) time.is_rfc3339 = false;
  if (scan.take('Z')) {
    time.offset_seconds = 0;
  } else if (scan.rest == "z" || scan.rest == "UTC" || scan.rest == "GMT") {
    scan.rest = {};
    time.offset_seconds = 0;
    time.is_rfc3339 = false;
  } else if (const bool east = scan.take('+'); east || scan.take('-')) {
    int seconds = scan.two_digits(23) * 3600;
    const bool colon = scan.take(':');
    if (colon || !scan.rest.empty()) seconds += scan.two_digits(59) * 60;
    time.offset_seconds = east ? seconds : -seconds;
    time.is_rfc3339 &= colon;
  } else {
    time.is_rfc3339 = false;
  }
}

void scan_time_of_day(Scanner& scan, IsoTime& time) {
  time.has_time = true;
  time.is_rfc3339 = scan.take('T');
  if (!time.is_rfc3339 && !scan.take(' ')) scan.need('t');
  time.local_seconds += scan.two_digits(23) * 3600L;
  scan.need(':');
  time.local_seconds += scan.two_digits(59) * 60L;
  if (!scan.take(':')) {
    time.is_rfc3339 = false;
    return;
  }
  time.local_seconds += scan.two_digits(59);
  if (const bool point = scan.take('.'); point || scan.take(',')) {
    std::size_t digits = 0;
    while (digits < scan.rest.size() && is_digit(scan.rest[digits])) ++digits;
    time.fraction = scan.rest.substr(0, digits);
    scan.rest.remove_prefix(digits);
    scan.ok &= digits > 0;
    time.is_rfc3339 &= point;
  }
}

}  // namespace

Instant Instant::of(Time time) {
  const auto whole = chrono::floor<chrono::seconds>(time);
  return {whole.time_since_epoch().count(), static_cast<std::int32_t>(chrono::nanoseconds(time - whole).count())};
}

Instant IsoTime::instant() const {
  std::int32_t nanos = 0;
  for (std::size_t i = 0; i < 9; ++i) nanos = nanos * 10 + (i < fraction.size() ? fraction[i] - '0' : 0);
  return {local_seconds - offset_seconds.value_or(0), nanos};
}

std::optional<IsoTime> parse_iso_time(std::string_view text) {
  Scanner scan{text};
  const int century = scan.two_digits(99);
  const chrono::year year(century * 100 + scan.two_digits(99));
  scan.need('-');
  const chrono::month month(scan.two_digits(12));
  scan.need('-');
  const chrono::year_month_day date(year, month, chrono::day(scan.two_digits(31)));
  if (!scan.ok || !date.ok()) return std::nullopt;

  IsoTime time{.local_seconds = chrono::sys_seconds(chrono::sys_days(date)).time_since_epoch().count()};
  if (!scan.rest.empty()) {
    scan_time_of_day(scan, time);
    scan_offset(scan, time);
  }
  if (!scan.ok || !scan.rest.empty()) return std::nullopt;
  return time;
}

std::string format_utc(std::int64_t seconds, std::string_view fraction) {
  const chrono::sys_seconds time{chrono::seconds(seconds)};
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(time - day);
  return fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}{}Z"), static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(), fraction.empty() ? "" : ".",
                     fraction.empty() ? "" : fraction);  // An empty view may be null, which fmt would hand to memcpy.
}

std::string format_utc(Instant instant) {
  std::string fraction = fmt::format("{:09}", instant.nanos);
  fraction.erase(fraction.find_last_not_of('0') + 1);
  return format_utc(instant.seconds, fraction);
}

std::string format_utc(Time time) {
  const Instant instant = Instant::of(time);
  return format_utc(instant.seconds, fmt::format("{:06}", instant.nanos / 1000));
}

}  // namespace bycatch
