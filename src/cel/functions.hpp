#pragma once

#include "cel/node.hpp"

#include <span>
#include <string_view>

namespace bycatch::cel {

/// A method's target comes first. None is an error.
using Arguments = std::span<const Value>;

struct Function {
  enum class Style : std::uint8_t { global, method, either };

  bool allows(bool is_method) const { return style != (is_method ? Style::global : Style::method); }

  std::string_view name;
  Style style;
  /// A letter for each argument's type, checked before the call: `s`tring, `b`ytes, `i`nt, `u` for int or uint,
  /// `d`ouble or JSON number, `n`umber, `l`ist, `t`imestamp, `o`ptional, or `*` for any. Those after a `|` may be left
  /// out.
  std::string_view parameters;
  Value (*body)(Context& context, Arguments arguments);
};

std::span<const Function> functions();
const Function* find_function(std::string_view name, bool is_method, std::size_t argument_count);
/// The action that calls `Node::function`.
Value call_function(const Node& node, Context& context);

// The tables that `functions` joins.
std::span<const Function> conversion_functions();
std::span<const Function> core_functions();
std::span<const Function> math_functions();
std::span<const Function> string_functions();
std::span<const Function> time_functions();

}  // namespace bycatch::cel
