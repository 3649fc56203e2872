#include "cel/arithmetic.hpp"

#include "cel/containers.hpp"
#include "cel/numbers.hpp"
#include "cel/times.hpp"

namespace bycatch::cel {
namespace {

Value overflow(Context& context) { return context.fail(errors::arithmetic, "integer overflow"); }
Value division_by_zero(Context& context) { return context.fail(errors::arithmetic, "division by zero"); }

/// Empty on overflow. A divisor must not be zero.
std::optional<Wide> on_integers(char symbol, Wide left, Wide right) {
  Wide product = 0;
  switch (symbol) {
    case '+': return left + right;
    case '-': return left - right;
    case '*': return __builtin_mul_overflow(left, right, &product) ? std::nullopt : std::optional(product);
    case '/': return left / right;
    default: return left % right;
  }
}

double on_reals(char symbol, double left, double right) {
  switch (symbol) {
    case '+': return left + right;
    case '-': return left - right;
    case '*': return left * right;
    default: return left / right;
  }
}

/// CEL's own rules: both are ints, or both are uints.
Value on_like_integers(Context& context, char symbol, const Value& left, const Value& right) {
  if (symbol == '/' || symbol == '%') {
    if (widen(right) == 0) return division_by_zero(context);
    if (widen(left) == INT64_MIN && widen(right) == -1) return overflow(context);
  }
  const auto result = on_integers(symbol, widen(left), widen(right));
  if (result && left.is(Kind::int64) && *result >= INT64_MIN && *result <= INT64_MAX) {
    return Value::int64(static_cast<std::int64_t>(*result));
  }
  if (result && left.is(Kind::uint64) && *result >= 0 && *result <= UINT64_MAX) {
    return Value::uint64(static_cast<std::uint64_t>(*result));
  }
  return overflow(context);
}

Value json_integer(Context& context, std::optional<Wide> number) {
  const auto result = number ? narrow(*number) : std::nullopt;
  return result ? result->as_json_number() : overflow(context);
}

/// One operand or both came from JSON, where `150` and `150.0` are the same number.
Value on_json_numbers(Context& context, char symbol, const Value& left, const Value& right) {
  if ((symbol == '/' || symbol == '%') && to_real(right) == 0) return division_by_zero(context);
  if (left.is(Kind::real) || right.is(Kind::real)) {
    if (symbol != '%') return Value::real(on_reals(symbol, to_real(left), to_real(right))).as_json_number();
    const auto dividend = whole_value(left);
    const auto divisor = whole_value(right);
    if (dividend && divisor) return json_integer(context, *dividend % *divisor);
    return context.fail(errors::arithmetic, "'%' needs whole numbers that are exact", dividend ? right : left);
  }
  if (!is_integer(left) || !is_integer(right)) {
    return context.fail(errors::arithmetic, "an integer is too long for exact arithmetic; double() rounds it",
                        is_integer(left) ? right : left);
  }
  if (symbol == '/' && widen(left) % widen(right) != 0) {
    return Value::real(to_real(left) / to_real(right)).as_json_number();
  }
  return json_integer(context, on_integers(symbol, widen(left), widen(right)));
}

Value join_texts(Context& context, const Value& left, const Value& right) {
  const std::size_t size = left.text().size() + right.text().size();
  char* const joined = context.allocate<char>(size);
  if (joined == nullptr) return context.limit_error();
  std::ranges::copy(right.text(), std::ranges::copy(left.text(), joined).out);
  return left.is(Kind::string) ? Value::string({joined, size}) : Value::bytes({joined, size});
}

Value join_lists(Context& context, const ListView& left, const ListView& right) {
  auto* const items = context.allocate<Value>(left.size() + right.size());
  if (items == nullptr) return context.limit_error();
  std::size_t count = 0;
  for (const ListView* list : {&left, &right}) {
    for (std::size_t at = 0; at < list->size() && context.spend(1); ++at) items[count++] = (*list)[at];
  }
  return Value::list({items, count});
}

}  // namespace

Value calculate(Context& context, char symbol, const Value& left, const Value& right) {
  const auto are = [&](Kind first, Kind second) { return left.is(first) && right.is(second); };
  if (left.is_number() && right.is_number()) {
    if (left.is_json_number() || right.is_json_number()) return on_json_numbers(context, symbol, left, right);
    if (left.kind() == right.kind() && is_integer(left)) return on_like_integers(context, symbol, left, right);
    if (are(Kind::real, Kind::real) && symbol != '%') {
      return Value::real(on_reals(symbol, left.as_real(), right.as_real()));
    }
  } else if (symbol == '+') {
    if (are(Kind::string, Kind::string) || are(Kind::bytes, Kind::bytes)) return join_texts(context, left, right);
    if (are(Kind::list, Kind::list)) return join_lists(context, {context, left}, {context, right});
    if (are(Kind::duration, Kind::duration)) return make_duration(context, nanos_of(left) + nanos_of(right));
    if (are(Kind::timestamp, Kind::duration) || are(Kind::duration, Kind::timestamp)) {
      return make_timestamp(context, nanos_of(left) + nanos_of(right));
    }
  } else if (symbol == '-') {
    if (are(Kind::timestamp, Kind::duration)) return make_timestamp(context, nanos_of(left) - nanos_of(right));
    if (are(Kind::timestamp, Kind::timestamp) || are(Kind::duration, Kind::duration)) {
      return make_duration(context, nanos_of(left) - nanos_of(right));
    }
  }
  return context.mismatch({&symbol, 1}, {left, right});
}

Value negate(Context& context, const Value& operand) {
  if (operand.is(Kind::real)) return Value::real(-operand.as_real()).as_json_number(operand.is_json_number());
  if (operand.is(Kind::int64) || operand.is_json_number()) return calculate(context, '-', Value::int64(0), operand);
  if (operand.is(Kind::duration)) return make_duration(context, -nanos_of(operand));
  return context.mismatch("-", {operand});
}

}  // namespace bycatch::cel
