#include "cel/arithmetic.hpp"
#include "cel/containers.hpp"
#include "cel/functions.hpp"
#include "cel/numbers.hpp"

#include <array>
#include <cmath>
#include <functional>

namespace bycatch::cel {
namespace {

/// A result computed from a JSON number is one too.
Value like(const Value& argument, const Value& result) { return result.as_json_number(argument.is_json_number()); }

/// The compiler packs several arguments into a list.
template <bool greatest>
Value extreme(Context& context, Arguments arguments) {
  const std::string_view name = greatest ? "math.greatest" : "math.least";
  if (arguments[0].is_number()) return arguments[0];
  if (!arguments[0].is(Kind::list)) return context.mismatch(name, arguments);
  const ListView list(context, arguments[0]);
  if (list.size() == 0) return context.fail(errors::bad_value, std::string(name) + " of an empty list");
  Value best = list[0];
  bool has_json_number = false;
  for (std::size_t at = 0; at < list.size() && context.spend(1); ++at) {
    const Value item = list[at];
    if (!item.is_number()) return context.mismatch(name, {item});
    has_json_number |= item.is_json_number();
    const std::partial_ordering order = compare_numbers(item, best);
    if (std::isnan(to_real(item)) || (greatest ? order > 0 : order < 0)) best = item;
  }
  // Whichever wins, `math.greatest(record.x, 0) * 1.5` must work.
  return best.as_json_number(has_json_number);
}

double up(double number) { return std::ceil(number); }
double down(double number) { return std::floor(number); }
double half_away(double number) { return std::round(number); }
double toward_zero(double number) { return std::trunc(number); }

template <double (*round)(double)>
Value rounded(Context& /*context*/, Arguments arguments) {
  const Value& number = arguments[0];
  return number.is(Kind::real) ? like(number, Value::real(round(number.as_real()))) : number;
}

template <int category>
Value is_of_category(Context& /*context*/, Arguments arguments) {
  return Value::boolean(arguments[0].is(Kind::real) && std::fpclassify(arguments[0].as_real()) == category);
}

Value is_finite(Context& /*context*/, Arguments arguments) {
  return Value::boolean(!arguments[0].is(Kind::real) || std::isfinite(arguments[0].as_real()));
}

Value absolute(Context& context, Arguments arguments) {
  return std::signbit(to_real(arguments[0])) ? negate(context, arguments[0]) : arguments[0];
}

Value sign(Context& /*context*/, Arguments arguments) {
  const Value& number = arguments[0];
  const double real = to_real(number);
  const int result = int{real > 0} - int{real < 0};
  if (number.is(Kind::real)) return like(number, Value::real(std::isnan(real) ? real : result));
  return like(number, number.is(Kind::uint64) ? Value::uint64(result) : Value::int64(result));
}

Value square_root(Context& /*context*/, Arguments arguments) {
  return like(arguments[0], Value::real(std::sqrt(to_real(arguments[0]))));
}

std::uint64_t bits_of(const Value& integer) { return static_cast<std::uint64_t>(widen(integer)); }
Value with_bits(const Value& model, std::uint64_t bits) {
  return like(model, model.is(Kind::int64) ? Value::int64(static_cast<std::int64_t>(bits)) : Value::uint64(bits));
}

template <class Operation>
Value bitwise(Context& context, Arguments arguments) {
  const Value& left = arguments[0];
  const Value& right = arguments[1];
  const bool is_json = left.is_json_number() || right.is_json_number();
  if (left.kind() != right.kind() && !is_json) return context.mismatch("a bitwise function", arguments);
  return with_bits(left.is(Kind::uint64) ? left : right, Operation{}(bits_of(left), bits_of(right)))
      .as_json_number(is_json);
}

Value bit_not(Context& /*context*/, Arguments arguments) { return with_bits(arguments[0], ~bits_of(arguments[0])); }

template <bool leftward>
Value shift(Context& context, Arguments arguments) {
  const std::int64_t count = arguments[1].as_int64();
  if (count < 0) return context.fail(errors::bad_value, "cannot shift by a negative count", arguments[1]);
  if (count >= 64) return with_bits(arguments[0], 0);
  const std::uint64_t bits = bits_of(arguments[0]);
  return with_bits(arguments[0], leftward ? bits << count : bits >> count);
}

}  // namespace

std::span<const Function> math_functions() {
  using enum Function::Style;
  static constexpr auto table = std::to_array<Function>({
      {"math.greatest", global, "*", extreme<true>},
      {"math.least", global, "*", extreme<false>},
      {"math.ceil", global, "d", rounded<up>},
      {"math.floor", global, "d", rounded<down>},
      {"math.round", global, "d", rounded<half_away>},
      {"math.trunc", global, "d", rounded<toward_zero>},
      {"math.isNaN", global, "d", is_of_category<FP_NAN>},
      {"math.isInf", global, "d", is_of_category<FP_INFINITE>},
      {"math.isFinite", global, "d", is_finite},
      {"math.abs", global, "n", absolute},
      {"math.sign", global, "n", sign},
      {"math.sqrt", global, "n", square_root},
      {"math.bitAnd", global, "uu", bitwise<std::bit_and<>>},
      {"math.bitOr", global, "uu", bitwise<std::bit_or<>>},
      {"math.bitXor", global, "uu", bitwise<std::bit_xor<>>},
      {"math.bitNot", global, "u", bit_not},
      {"math.bitShiftLeft", global, "ui", shift<true>},
      {"math.bitShiftRight", global, "ui", shift<false>},
  });
  return table;
}

}  // namespace bycatch::cel
