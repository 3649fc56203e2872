#include "steps/fields/coerce.hpp"

#include <algorithm>

namespace bycatch::steps::fields {
namespace {

using json::Value;

/// Whether `digits` is grouped as in `1,234,567` or, in India, `12,34,567`.
bool is_grouped(std::string_view digits, char mark) {
  const std::size_t first = digits.find(mark);
  const std::size_t last = digits.rfind(mark);
  if (first == 0 || first > 3 || digits[0] == '0' || digits.size() - last != 4) return false;
  for (std::size_t at = first; at != last;) {
    const std::size_t next = digits.find(mark, at + 1);
    if (next - at != 3 && next - at != 4) return false;
    at = next;
  }
  return true;
}

/// A number as people write it (`+5`, `007`, `.5`, `1 234,5`) as a JSON number with the same digits.
std::optional<std::string> respell(std::string_view text, char decimal_mark) {
  std::string token = text.starts_with('-') ? "-" : "";
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const char point = decimal_mark != 0 ? decimal_mark : '.';
  const std::size_t exponent_at = std::min(text.find_first_of("eE"), text.size());
  const std::size_t point_at = std::min(text.find(point), exponent_at);
  const std::string_view fraction = point_at < exponent_at ? text.substr(point_at + 1, exponent_at - point_at - 1) : "";

  std::string whole(text.substr(0, point_at));
  for (const std::string_view wide_space : {"\xC2\xA0", "\xE2\x80\xAF"}) {
    for (std::size_t at = 0; whole.size() < 100 && (at = whole.find(wide_space)) != std::string::npos;) {
      whole.replace(at, wide_space.size(), " ");
    }
  }
  if (const auto mark = std::ranges::find_if_not(whole, is_digit); mark != whole.end()) {
    const char separator = *mark;
    if (decimal_mark == 0 || !std::string_view(".,' ").contains(separator) || !is_grouped(whole, separator))
      return std::nullopt;
    std::erase(whole, separator);
  }
  if (whole.empty() && fraction.empty()) return std::nullopt;
  whole.erase(0, whole.find_first_not_of('0'));
  token += whole.empty() ? "0" : whole;
  if (!fraction.empty()) token.append(".").append(fraction);
  token += text.substr(exponent_at);
  return json::is_number(token) ? std::optional(token) : std::nullopt;
}

std::expected<std::string_view, const char*> token_of(const Field& field, std::string_view text, Arena& arena) {
  text = trim(text);
  // As an int, `1.000` is 1 to some and 1000 to others.
  if (field.type == Type::integer && field.decimal_mark == 0 && text.contains('.')) {
    if (is_grouped(text.substr(text.starts_with('-') ? 1 : 0), '.'))
      return std::unexpected("set `decimal_mark` to say what the point means");
  }
  if (field.decimal_mark != ',' && json::is_number(text)) return text;
  if (const auto token = respell(text, field.decimal_mark)) return arena.copy(*token);
  if (respell(text, ',') || respell(text, '.')) {
    return std::unexpected(field.decimal_mark == 0 ? "set `decimal_mark` to read numbers with commas or separators"
                                                   : "it does not agree with `decimal_mark`");
  }
  return std::unexpected("");
}

}  // namespace

Coerced to_number(const Field& field, const Value& value, std::string_view text, Arena& arena) {
  if (value.is(json::Kind::string)) {
    const auto token = token_of(field, text, arena);
    if (!token) return std::unexpected(token.error());
    text = *token;
  } else if (!value.is(json::Kind::number)) {
    return std::unexpected("");
  }
  if (field.type == Type::integer) {
    const json::Decimal number(text);
    if (number.is_plain_integer()) return Value::number(text);
    if (!number.is_whole()) return std::unexpected("it has a fraction");
    if (number.magnitude() > 100) return std::unexpected("it is too large");
    return Value::number(arena.copy(number.whole_digits()));
  }
  if (field.type == Type::floating) {
    const bool is_modest = text.size() < 300 && std::ranges::none_of(text, [](char c) { return c > '9'; });
    if (!is_modest && !json::to_double(text)) return std::unexpected("it is out of range");
  }
  return Value::number(text);
}

Coerced to_boolean(std::string_view text) {
  const std::string word = to_lower(trim(text).substr(0, 6));
  for (const std::string_view truth : {"true", "1", "yes", "t", "y"}) {
    if (word == truth) return Value::boolean(true);
  }
  for (const std::string_view falsehood : {"false", "0", "no", "f", "n"}) {
    if (word == falsehood) return Value::boolean(false);
  }
  return std::unexpected("");
}

}  // namespace bycatch::steps::fields
