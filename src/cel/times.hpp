#pragma once

#include "cel/context.hpp"
#include "cel/numbers.hpp"

#include <string>

namespace bycatch::cel {

/// Of a duration; or of a timestamp, since 1970.
Wide nanos_of(const Value& time);
/// An error outside the years 1 to 9999.
Value make_timestamp(Context& context, Wide nanos);
/// An error beyond 64 bits of nanoseconds, which is about 292 years.
Value make_duration(Context& context, Wide nanos);
/// `1.5s`.
std::string duration_text(std::int64_t nanos);

}  // namespace bycatch::cel
