#pragma once

#include "cel/node.hpp"

/// Actions that read variables, and that build containers and reach into them.
namespace bycatch::cel::actions {

Value constant(const Node& node, Context& context);
Value variable(const Node& node, Context& context);
Value local(const Node& node, Context& context);

Value select(const Node& node, Context& context);
/// `select` at the end of `Node::path`, which walks JSON objects without making a value of each.
Value select_path(const Node& node, Context& context);
Value select_optional(const Node& node, Context& context);
Value has(const Node& node, Context& context);
Value index(const Node& node, Context& context);
Value index_optional(const Node& node, Context& context);

Value list(const Node& node, Context& context);
Value map(const Node& node, Context& context);

}  // namespace bycatch::cel::actions
