#pragma once

#include <chrono>

namespace bycatch {

using Duration = std::chrono::microseconds;
/// A moment in UTC.
using Time = std::chrono::sys_time<Duration>;

}  // namespace bycatch
