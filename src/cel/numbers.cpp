#include "cel/numbers.hpp"

#include "json/number.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>

namespace bycatch::cel {
namespace {

std::partial_ordering compare_exactly(const Value& integer, double real) {
  // Rounding keeps order, so only a tie needs a closer look; and then the double is whole.
  const std::partial_ordering rough = to_real(integer) <=> real;
  if (rough != 0) return rough;
  if (std::isinf(real)) return 0.0 <=> real;
  if (is_integer(integer)) return widen(integer) <=> static_cast<Wide>(real);
  return json::Decimal(integer.source()->text()) <=> json::Decimal(fmt::format("{:.0f}", real));
}

}  // namespace

std::optional<double> parse_real(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (end != text.data() + text.size() || error == std::errc::invalid_argument) return std::nullopt;
  if (error == std::errc{}) return number;
  // It is out of range, one way or the other. Only JSON's spelling is taken apart to see which.
  const bool is_tiny =
      json::is_number(text) ? json::Decimal(text).magnitude() < 0 : text.contains("e-") || text.contains("E-");
  if (!is_tiny) return std::nullopt;
  return text.starts_with('-') ? -0.0 : 0.0;
}

std::string real_text(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number < 0 ? "-Infinity" : "Infinity";
  return fmt::to_string(number);
}

std::optional<Wide> whole_value(const Value& value) {
  if (is_integer(value)) return widen(value);
  if (!value.is(Kind::real)) return std::nullopt;
  const double real = value.as_real();
  if (std::trunc(real) != real || std::abs(real) >= 0x1p53) return std::nullopt;
  return static_cast<std::int64_t>(real);
}

Value made_whole(const Value& value) {
  const auto whole = value.is(Kind::real) && value.is_json_number() ? whole_value(value) : std::nullopt;
  return whole ? Value::int64(static_cast<std::int64_t>(*whole)).as_json_number() : value;
}

std::optional<Value> narrow(Wide number) {
  if (number < INT64_MIN || number > UINT64_MAX) return std::nullopt;
  if (number > INT64_MAX) return Value::uint64(static_cast<std::uint64_t>(number));
  return Value::int64(static_cast<std::int64_t>(number));
}

std::partial_ordering compare_numbers(const Value& left, const Value& right) {
  if (is_integer(left) && is_integer(right)) return widen(left) <=> widen(right);
  // CEL itself rounds an integer to compare it with a double.
  const bool is_exact = left.is_json_number() || right.is_json_number();
  if (!is_exact || (left.is(Kind::real) && right.is(Kind::real))) return to_real(left) <=> to_real(right);
  if (right.is(Kind::real)) return compare_exactly(left, right.as_real());
  if (left.is(Kind::real)) return 0 <=> compare_exactly(right, left.as_real());
  // A long integer lies beyond all others, on the side of its sign.
  if (is_integer(right)) return left.as_real() <=> 0.0;
  if (is_integer(left)) return 0.0 <=> right.as_real();
  return json::Decimal(left.source()->text()) <=> json::Decimal(right.source()->text());
}

}  // namespace bycatch::cel
