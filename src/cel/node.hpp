#pragma once

#include "cel/context.hpp"

#include <deque>
#include <memory>
#include <string>
#include <vector>

namespace bycatch::cel {

struct Function;
struct Node;

/// What a node does. It is chosen at compile time, so evaluation looks nothing up.
using Action = Value (*)(const Node& node, Context& context);

/// One operation of a compiled expression.
struct Node {
  Value evaluate(Context& context) const { return action(*this, context); }
  Value part(std::size_t at, Context& context) const {
    const Node& node = *parts[at];
    return node.is_constant ? node.constant : node.evaluate(context);
  }

  Action action = nullptr;
  std::vector<const Node*> parts{};
  /// A constant's value, or the name of the field that is selected.
  Value constant{};
  bool is_constant = false;
  /// Of a variable or a local; of a loop's first local.
  std::size_t slot = 0;
  /// A loop over both keys and values.
  bool has_two_locals = false;
  /// The nodes in this subtree: what a loop pays for each turn.
  std::size_t weight = 1;
  /// The fields that lead here from a variable, if nothing else does.
  std::vector<json::Key> path{};
  /// For each part of a list or map literal.
  std::vector<bool> is_optional_item{};
  /// For messages: an operator, or what is selected, such as `record.owner.name`.
  std::string name{};
  const Function* function = nullptr;
  std::shared_ptr<const re2::RE2> pattern{};
};

/// All that a `Program` holds.
struct Code {
  const Node* root = nullptr;
  std::deque<Node> nodes;
  Arena constants;
  std::size_t variable_count = 0;
  std::size_t local_count = 0;
  std::vector<std::string> used_variables;
};

}  // namespace bycatch::cel
