#pragma once

#include <bycatch/time.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace bycatch {

/// A moment to the nanosecond, over all the years that RFC 3339 can write.
struct Instant {
  std::int64_t seconds = 0;  ///< Since 1970, in UTC.
  std::int32_t nanos = 0;    ///< 0 to 999,999,999.

  static Instant of(Time time);
  Time time() const { return Time(std::chrono::seconds(seconds) + Duration(nanos / 1000)); }
  bool in_years_1_to_9999() const { return seconds >= -62135596800 && seconds <= 253402300799; }
  auto operator<=>(const Instant&) const = default;
};

/// The parts of an ISO 8601 date or date and time.
struct IsoTime {
  std::int64_t local_seconds = 0;  ///< Since 1970, as if the text were in UTC.
  std::string_view fraction;       ///< The digits after the seconds' point.
  std::optional<int> offset_seconds;
  bool has_time = false;
  /// Spelled exactly as RFC 3339 asks: `T`, seconds, and `Z` or an offset with a colon.
  bool is_rfc3339 = false;

  /// Text with no offset counts as UTC. Digits past the ninth are dropped.
  Instant instant() const;
};

/// Reads `2024-01-31`, `2024-01-31T08:30:00.25+01:00` and their usual spellings: a space for the `T`, no seconds,
/// `+0100`, `+01`, ` UTC`. Refuses days and times that do not exist.
std::optional<IsoTime> parse_iso_time(std::string_view text);

/// `2024-01-31T07:30:00.25Z`, with the fraction as given.
std::string format_utc(std::int64_t seconds, std::string_view fraction = {});
/// With as many digits of fraction as it takes.
std::string format_utc(Instant instant);
/// With six digits of fraction, so that the texts sort as the times do.
std::string format_utc(Time time);

}  // namespace bycatch
