#pragma once

#include "cel/value.hpp"

#include <charconv>
#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace bycatch::cel {

/// Holds any int and any uint, and their sums.
using Wide = __int128_t;

template <class Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// Empty if the text is no number, or too large for a double.
std::optional<double> parse_real(std::string_view text);
/// The shortest text that reads back the same; or `NaN`, `Infinity`, `-Infinity`.
std::string real_text(double number);

inline bool is_integer(const Value& value) { return value.is(Kind::int64) || value.is(Kind::uint64); }
/// Of an int or a uint.
inline Wide widen(const Value& integer) {
  return integer.is(Kind::int64) ? Wide{integer.as_int64()} : Wide{integer.as_uint64()};
}
/// Of any number.
inline double to_real(const Value& number) {
  if (number.is(Kind::int64)) return static_cast<double>(number.as_int64());
  return number.is(Kind::uint64) ? static_cast<double>(number.as_uint64()) : number.as_real();
}
/// Of an int, a uint, or a double that is whole and small enough not to have been rounded.
std::optional<Wide> whole_value(const Value& value);
/// A JSON number such as `2.0` as an integer, and any other value as it is.
Value made_whole(const Value& value);
/// As an int if it fits one, or else as a uint.
std::optional<Value> narrow(Wide number);

std::partial_ordering compare_numbers(const Value& left, const Value& right);

}  // namespace bycatch::cel
