#pragma once

#include <bycatch/error.hpp>

namespace bycatch::steps {

/// A validation error whose message holds none of the record's values, and so is its own pattern.
inline Error value_free_error(std::string type, const std::string& message, std::string trace = {}) {
  return {.type = std::move(type), .message = message, .pattern = message, .trace = std::move(trace)};
}

}  // namespace bycatch::steps
