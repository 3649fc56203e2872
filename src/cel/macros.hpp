#pragma once

#include "cel/node.hpp"

#include <span>
#include <string_view>

namespace bycatch::cel {

/// A method whose arguments are not evaluated before it runs: `target.name(locals..., bodies...)`.
/// Its node's parts are the target and the bodies.
struct Macro {
  std::string_view name;
  std::size_t local_count;
  std::size_t body_count;
  Action action;
};

std::span<const Macro> macros();

/// `cel.bind(name, value, body)`, whose node's parts are the value and the body.
Value bind_local(const Node& node, Context& context);

}  // namespace bycatch::cel
