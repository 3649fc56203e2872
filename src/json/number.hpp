#pragma once

#include "core/text.hpp"

#include <algorithm>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace bycatch::json {

/// The end of the JSON number that starts at `at`, or null if none does. It reads no further than `end`.
inline const char* end_of_number(const char* at, const char* end) {
  const auto take = [&](char c) { return at != end && *at == c ? (++at, true) : false; };
  const auto take_digits = [&] {
    const char* const start = at;
    while (at != end && is_digit(*at)) ++at;
    return at != start;
  };
  take('-');
  if (!take('0') && !take_digits()) return nullptr;
  if (take('.') && !take_digits()) return nullptr;
  if (take('e') || take('E')) {
    if (!take('+')) take('-');
    if (!take_digits()) return nullptr;
  }
  return at;
}

inline bool is_number(std::string_view text) {
  return !text.empty() && end_of_number(text.data(), text.data() + text.size()) == text.data() + text.size();
}

/// A JSON number taken apart, for exact work on any count of digits. A view of the token.
class Decimal {
 public:
  explicit Decimal(std::string_view token);

  /// Written with digits alone, as in `-12`.
  bool is_plain_integer() const { return plain_; }
  bool is_whole() const { return digit_count() <= magnitude_; }
  /// The power of ten that the number's size is just under: 3 for 250, -1 for 0.025, and 0 for zero.
  std::int64_t magnitude() const { return magnitude_; }
  /// A whole number in digits alone: `1.5e2` gives `150`. Mind `magnitude` first.
  std::string whole_digits() const;
  /// If it is whole and fits, however it is spelled.
  std::optional<std::int64_t> as_int64() const;
  /// How many digits it needs after the point.
  std::int64_t places() const { return std::max<std::int64_t>(0, digit_count() - magnitude_); }
  /// With no exponent, and rounded half away from zero to at most that many places. Mind `magnitude` first.
  std::string rounded(std::int64_t max_places) const;
  /// One spelling for all equal numbers.
  std::string normal_form() const;

  std::strong_ordering operator<=>(const Decimal& other) const;
  bool operator==(const Decimal& other) const { return std::is_eq(*this <=> other); }

 private:
  std::int64_t digit_count() const { return std::ssize(before_point_) + std::ssize(after_point_); }
  char digit(std::size_t index) const {
    return index < before_point_.size() ? before_point_[index] : after_point_[index - before_point_.size()];
  }

  // The significant digits: together they neither start nor end with a zero.
  std::string_view before_point_;
  std::string_view after_point_;
  std::int64_t magnitude_ = 0;
  int sign_ = 1;
  bool plain_ = false;
};

/// The nearest double, unless the number is too large or too small to have one.
std::optional<double> to_double(std::string_view token);
/// False for an integer that the type neither holds exactly nor gives back in the same digits.
template <class Float>
bool survives_as(std::string_view text);
/// Of a token in digits alone that fits.
std::optional<std::int64_t> to_int64(std::string_view token);

}  // namespace bycatch::json
