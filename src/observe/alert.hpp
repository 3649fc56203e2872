#pragma once

#include <bycatch/time.hpp>

#include <cstdint>
#include <string>

namespace bycatch::observe {

enum class Severity : std::uint8_t { warning, error, critical };
std::string_view name_of(Severity severity);

/// One thing that is wrong, however many rules see it. It holds no record's values.
struct Alert {
  std::string key{};  ///< The same for as long as it is the same trouble.
  Severity severity = Severity::warning;
  std::string title{};
  std::string details{};  ///< A line for each finding.
};

/// A message that one channel is still to get.
struct Notice {
  std::string channel;
  bool is_resolution = false;
  Alert alert{};
  Time at{};
};

}  // namespace bycatch::observe
