#pragma once

#include "io/file_system.hpp"
#include "json/value.hpp"

#include <bycatch/policies.hpp>

#include <functional>

namespace bycatch::formats {

/// Calls `take(record, line)` for each record of a CSV or JSON file, which may be compressed. The extension says which
/// it is. A record lasts until `take` returns. One that cannot be decoded is a fatal error that names its line.
void read_table(FileSystem& files, const std::string& path, const Limits& limits,
                const std::function<void(const json::Value&, std::int64_t)>& take);

}  // namespace bycatch::formats
