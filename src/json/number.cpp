#include "json/number.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace bycatch::json {
namespace {

std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const std::string_view digits(text.data(), count);
  text.remove_prefix(count);
  return digits;
}

/// Of text such as `e-7`. Exponents beyond any use are held at a bound, so that sums with them cannot overflow.
std::int64_t exponent_of(std::string_view text) {
  constexpr std::int64_t bound = 100'000'000'000'000'000;
  std::int64_t exponent = 0;
  for (const char c : text) {
    if (is_digit(c)) exponent = std::min(bound, exponent * 10 + (c - '0'));
  }
  return text.contains('-') ? -exponent : exponent;
}

template <class Number>
std::optional<Number> convert(std::string_view token) {
  Number number{};
  const auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), number);
  if (error != std::errc() || end != token.data() + token.size()) return std::nullopt;
  return number;
}

}  // namespace

Decimal::Decimal(std::string_view token) {
  if (token.starts_with('-')) {
    sign_ = -1;
    token.remove_prefix(1);
  }
  before_point_ = take_digits(token);
  plain_ = token.empty();
  if (token.starts_with('.')) {
    token.remove_prefix(1);
    after_point_ = take_digits(token);
  }
  if (before_point_ == "0") before_point_ = {};
  magnitude_ = std::ssize(before_point_) + (token.empty() ? 0 : exponent_of(token));

  while (after_point_.ends_with('0')) after_point_.remove_suffix(1);
  while (after_point_.empty() && before_point_.ends_with('0')) before_point_.remove_suffix(1);
  for (; before_point_.empty() && after_point_.starts_with('0'); --magnitude_) after_point_.remove_prefix(1);
  if (digit_count() == 0) magnitude_ = sign_ = 0;
}

std::string Decimal::whole_digits() const {
  if (sign_ == 0) return "0";
  std::string text = sign_ < 0 ? "-" : "";
  text.append(before_point_).append(after_point_).append(magnitude_ - digit_count(), '0');
  return text;
}

std::optional<std::int64_t> Decimal::as_int64() const {
  return is_whole() && magnitude() < 20 ? to_int64(whole_digits()) : std::nullopt;
}

std::string Decimal::rounded(std::int64_t max_places) const {
  const std::int64_t kept = std::min(places(), max_places);
  const auto digit_at = [&](std::int64_t index) { return index >= 0 && index < digit_count() ? digit(index) : '0'; };
  // It starts with a zero, which takes the carry.
  std::string text;
  for (std::int64_t index = std::min<std::int64_t>(magnitude_, 0) - 1; index < magnitude_ + kept; ++index)
    text += digit_at(index);
  if (digit_at(magnitude_ + kept) >= '5') {
    auto place = text.rbegin();
    for (; *place == '9'; ++place) *place = '0';
    ++*place;
  }
  if (kept > 0) text.insert(text.size() - kept, ".");
  if (text.size() > 1 && text[0] == '0' && text[1] != '.') text.erase(0, 1);
  return sign_ < 0 ? "-" + text : text;
}

std::string Decimal::normal_form() const {
  std::string text = sign_ < 0 ? "-0." : "0.";
  return text.append(before_point_).append(after_point_).append("0e").append(std::to_string(magnitude_));
}

std::strong_ordering Decimal::operator<=>(const Decimal& other) const {
  if (sign_ != other.sign_ || sign_ == 0) return sign_ <=> other.sign_;
  std::strong_ordering size = magnitude_ <=> other.magnitude_;
  const std::int64_t shared = std::min(digit_count(), other.digit_count());
  for (std::int64_t i = 0; i < shared && std::is_eq(size); ++i) size = digit(i) <=> other.digit(i);
  if (std::is_eq(size)) size = digit_count() <=> other.digit_count();
  return sign_ > 0 ? size : 0 <=> size;
}

template <class Float>
bool survives_as(std::string_view text) {
  if (text.size() <= std::numeric_limits<Float>::digits10 || !is_number(text) || !Decimal(text).is_plain_integer())
    return true;
  const std::optional<Float> nearest = convert<Float>(text);
  return !nearest || fmt::format("{:.0f}", *nearest) == text || Decimal(fmt::format("{}", *nearest)) == Decimal(text);
}
template bool survives_as<float>(std::string_view);
template bool survives_as<double>(std::string_view);

std::optional<double> to_double(std::string_view token) { return convert<double>(token); }
std::optional<std::int64_t> to_int64(std::string_view token) { return convert<std::int64_t>(token); }

}  // namespace bycatch::json
