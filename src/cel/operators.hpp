#pragma once

#include "cel/node.hpp"

#include <string_view>

namespace bycatch::cel {

/// The action of a unary or binary operator, or of `?` with its three parts.
Action find_operator(std::string_view symbol, std::size_t operand_count);

}  // namespace bycatch::cel
