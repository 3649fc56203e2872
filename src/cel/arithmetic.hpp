#pragma once

#include "cel/context.hpp"

namespace bycatch::cel {

/// `symbol` is one of `+-*/%`. An operand that is an error is the result.
Value calculate(Context& context, char symbol, const Value& left, const Value& right);
Value negate(Context& context, const Value& operand);

}  // namespace bycatch::cel
