#include "cel/value.hpp"

#include "cel/numbers.hpp"
#include "json/number.hpp"

#include <array>
#include <limits>
#include <type_traits>

namespace bycatch::cel {

static_assert(std::is_trivially_copyable_v<Value> && sizeof(Value) <= 24);

std::string_view name_of(Kind kind) {
  switch (kind) {
    case Kind::null: return "null_type";
    case Kind::boolean: return "bool";
    case Kind::int64:
    case Kind::long_integer: return "int";
    case Kind::uint64: return "uint";
    case Kind::real: return "double";
    case Kind::string: return "string";
    case Kind::bytes: return "bytes";
    case Kind::list: return "list";
    case Kind::map: return "map";
    case Kind::timestamp: return "google.protobuf.Timestamp";
    case Kind::duration: return "google.protobuf.Duration";
    case Kind::type: return "type";
    case Kind::optional: return "optional_type";
    case Kind::error: break;
  }
  return "error";
}

Value Value::of_number(std::string_view token) {
  const bool is_negative = token[0] == '-';
  const std::string_view digits = token.substr(is_negative ? 1 : 0);

  // Up to 15 digits and their power of ten are exact doubles, so one division rounds correctly.
  static constexpr std::array<double, 15> powers{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                                 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  if (digits.size() <= powers.size()) {
    std::int64_t mantissa = 0;
    std::size_t decimals = 0;
    std::size_t at = 0;
    for (; at < digits.size(); ++at) {
      if (is_digit(digits[at])) {
        mantissa = mantissa * 10 + (digits[at] - '0');
      } else if (digits[at] == '.') {
        decimals = digits.size() - at - 1;
      } else {
        break;
      }
    }
    if (at == digits.size()) {
      if (decimals == 0) return int64(is_negative ? -mantissa : mantissa).as_json_number();
      const double size = static_cast<double>(mantissa) / powers[decimals];
      return real(is_negative ? -size : size).as_json_number();
    }
  }

  if (const auto number = parse_integer<std::int64_t>(token)) return int64(*number).as_json_number();
  if (const auto number = parse_integer<std::uint64_t>(token)) return uint64(*number).as_json_number();
  const json::Decimal decimal(token);
  const double extreme = decimal.magnitude() > 0 ? std::numeric_limits<double>::infinity() : 0.0;
  const double nearest = json::to_double(token).value_or(is_negative ? -extreme : extreme);
  return Value(decimal.is_plain_integer() ? Kind::long_integer : Kind::real, {.real = nearest}).as_json_number();
}

}  // namespace bycatch::cel
