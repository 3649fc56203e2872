#pragma once

#include "cel/functions.hpp"

#include <expected>
#include <memory>
#include <string>

namespace bycatch::cel {

/// The error says what is wrong with the regular expression.
std::expected<std::shared_ptr<const re2::RE2>, std::string> compile_pattern(std::string_view text);

/// `matches`, for a pattern that is known only at run time.
Value matches(Context& context, Arguments arguments);
/// The action of `matches` with `Node::pattern`.
Value match_constant_pattern(const Node& node, Context& context);

}  // namespace bycatch::cel
