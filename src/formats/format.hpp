#pragma once

#include <bycatch/error.hpp>
#include <bycatch/policies.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace bycatch::formats {

enum class Kind : std::uint8_t {
  json,        ///< A value on each line, one array, or objects that span lines.
  json_lines,  ///< A value on each line, and nothing else.
  csv,
  text,
  bytes,
};

/// How a user says that a file is written. What is left out follows from its name or its beginning.
struct Format {
  std::optional<Kind> kind{};
  std::string encoding{};  ///< Empty for UTF-8.
  std::int64_t skip_rows = 0;

  std::optional<char> delimiter{};
  std::optional<bool> header{};
  std::vector<std::string> columns{};
  std::vector<std::string> nulls{};

  /// With what the extension says filled in.
  Format for_file(const std::string& name) const;
};

/// Of a record that is longer than `limits.record_bytes`.
Error too_large_error(std::uint64_t bytes, const Limits& limits);

}  // namespace bycatch::formats
