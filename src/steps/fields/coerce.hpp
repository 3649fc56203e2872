#pragma once

// Coercions that lose no information. Each gives the new value, or why there is none, free of the record's values.

#include "json/value.hpp"
#include "steps/fields/schema.hpp"

#include <expected>

namespace bycatch::steps::fields {

using Coerced = std::expected<json::Value, const char*>;

/// `text` is the value's text, decoded if it is a string.
Coerced to_number(const Field& field, const json::Value& value, std::string_view text, Arena& arena);
Coerced to_boolean(std::string_view text);
/// To a timestamp in UTC or to a date, as the field's type says.
Coerced to_time(const Field& field, const json::Value& value, std::string_view text, Arena& arena);
json::Value time_value(const Field& field, Time time, Arena& arena);

bool is_time_format(std::string_view format);

}  // namespace bycatch::steps::fields
