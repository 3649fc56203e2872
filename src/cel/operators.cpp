#include "cel/operators.hpp"

#include "cel/arithmetic.hpp"
#include "cel/containers.hpp"
#include "cel/numbers.hpp"

#include <functional>

namespace bycatch::cel {
namespace {

/// `&&` and `||`: the deciding value wins over errors on either side.
template <bool deciding>
Value logic(const Node& node, Context& context) {
  Value result = Value::boolean(!deciding);
  for (const Node* part : node.parts) {
    const Value operand = part->evaluate(context);
    if (!operand.is(Kind::boolean)) {
      if (!result.is_error()) result = context.not_a_bool(operand);
    } else if (operand.as_bool() == deciding) {
      return Value::boolean(deciding);
    }
  }
  return result;
}

Value logical_not(const Node& node, Context& context) {
  const Value operand = node.part(0, context);
  return operand.is(Kind::boolean) ? Value::boolean(!operand.as_bool()) : context.not_a_bool(operand);
}

Value conditional(const Node& node, Context& context) {
  const Value condition = node.part(0, context);
  if (!condition.is(Kind::boolean)) return context.not_a_bool(condition);
  return node.part(condition.as_bool() ? 1 : 2, context);
}

bool is_cell(const Value& value) {
  return value.is(Kind::string) && value.source() != nullptr && value.source()->is_cell();
}
bool is_typed(const Value& value) { return value.is_number() || value.is(Kind::boolean); }

/// The cell `1` is a string, so it would be unequal to 1 in every record, and no one would hear of it.
Value untyped_cell(Context& context) {
  return context.fail(errors::wrong_type,
                      "a CSV cell is text; give it a type with `fields` to compare it with a number or a bool");
}

template <bool wanted>
Value equality(const Node& node, Context& context) {
  const Value left = node.part(0, context);
  if (left.is_error()) return left;
  const Value right = node.part(1, context);
  if (right.is_error()) return right;
  if ((is_typed(right) && is_cell(left)) || (is_typed(left) && is_cell(right))) return untyped_cell(context);
  return Value::boolean(equal(context, left, right) == wanted);
}

template <class Holds>
Value ordering(const Node& node, Context& context) {
  const Value left = node.part(0, context);
  const Value right = node.part(1, context);
  const Holds holds;
  if (left.kind() == right.kind()) {
    switch (left.kind()) {
      case Kind::boolean:
      case Kind::int64:
      case Kind::duration: return Value::boolean(holds(left.as_int64(), right.as_int64()));
      case Kind::real: return Value::boolean(holds(left.as_real(), right.as_real()));
      case Kind::timestamp: return Value::boolean(holds(left.instant(), right.instant()));
      case Kind::string:
      case Kind::bytes:
        context.scan(std::min(left.text().size(), right.text().size()));
        return Value::boolean(holds(left.text(), right.text()));
      default: break;
    }
  }
  if (!left.is_number() || !right.is_number()) return context.mismatch(node.name, {left, right});
  const std::partial_ordering order = compare_numbers(left, right);
  return Value::boolean(order != std::partial_ordering::unordered && holds(int{order > 0}, int{order < 0}));
}

Value membership(const Node& node, Context& context) {
  const Value item = node.part(0, context);
  if (item.is_error()) return item;
  const Value container = node.part(1, context);
  if (container.is(Kind::list)) {
    const ListView list(context, container);
    if (is_cell(item) && list.size() > 0 && is_typed(list[0])) return untyped_cell(context);
    return Value::boolean(list.contains(item));
  }
  if (container.is(Kind::map)) return Value::boolean(MapView(context, container).find(item).has_value());
  return context.mismatch("in", {item, container});
}

Value arithmetic(const Node& node, Context& context) {
  const Value left = node.part(0, context);
  return calculate(context, node.name[0], left, node.part(1, context));
}

Value minus(const Node& node, Context& context) { return negate(context, node.part(0, context)); }

}  // namespace

Action find_operator(std::string_view symbol, std::size_t operand_count) {
  if (operand_count == 1) return symbol == "!" ? logical_not : minus;
  if (symbol == "?") return conditional;
  if (symbol == "&&") return logic<false>;
  if (symbol == "||") return logic<true>;
  if (symbol == "==") return equality<true>;
  if (symbol == "!=") return equality<false>;
  if (symbol == "<") return ordering<std::less<>>;
  if (symbol == "<=") return ordering<std::less_equal<>>;
  if (symbol == ">") return ordering<std::greater<>>;
  if (symbol == ">=") return ordering<std::greater_equal<>>;
  return symbol == "in" ? membership : arithmetic;
}

}  // namespace bycatch::cel
