#pragma once

#include "cel/context.hpp"
#include "cel/program.hpp"

#include <expected>

namespace bycatch::cel {

/// What is unexpected is a value of the kind `error`.
std::expected<json::Value, Value> to_json(Context& context, const Value& value, NonFinite non_finite, int depth = 0);

}  // namespace bycatch::cel
