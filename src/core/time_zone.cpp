#include "core/time_zone.hpp"

#include "core/calendar.hpp"
#include "core/text.hpp"

#include <algorithm>
#include <string>

namespace bycatch {

std::optional<absl::TimeZone> find_time_zone(std::string_view name) {
  if (name.empty() || name.size() > 64) return std::nullopt;
  if (!is_letter(name[0])) {
    const std::string sign = is_digit(name[0]) ? "+" : "";
    const std::string text = "1970-01-01T00:00" + sign + std::string(name);
    const auto time = parse_iso_time(text);
    if (!time || !time->offset_seconds) return std::nullopt;
    return absl::FixedTimeZone(*time->offset_seconds);
  }
  const auto is_allowed = [](char c) { return is_letter(c) || is_digit(c) || std::string_view("/_+-").contains(c); };
  // `localtime` would make a pipeline's result depend on the machine.
  if (!std::ranges::all_of(name, is_allowed) || name == "localtime") return std::nullopt;
  absl::TimeZone zone;
  if (!absl::LoadTimeZone(std::string(name), &zone)) return std::nullopt;
  return zone;
}

}  // namespace bycatch
