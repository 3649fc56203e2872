#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string_view>

namespace bycatch {

/// A zone of the IANA database such as `Europe/Paris`, `UTC`, or a fixed offset such as `+02:00`.
/// The name may come from a record: it is never taken as a path.
std::optional<absl::TimeZone> find_time_zone(std::string_view name);

}  // namespace bycatch
