#include "options/setting.hpp"

#include "core/text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace bycatch {
namespace {

/// A number that is not negative, times the factor of the unit that follows it.
std::optional<double> measure(const Setting& setting,
                              std::initializer_list<std::pair<std::string_view, double>> units) {
  const std::string_view text = trim(setting.text);
  if (setting.kind != Setting::Kind::scalar || text.empty() || !is_digit(text[0])) return std::nullopt;
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const std::string unit = to_lower(trim({end, text.end()}));
  for (const auto& [name, factor] : units) {
    if (error == std::errc() && name == unit && number * factor < 1e18) return number * factor;
  }
  return std::nullopt;
}

}  // namespace

const Setting& Setting::operator[](std::string_view name) const {
  static const Setting none;
  const auto child = std::ranges::find(children, name, &Setting::key);
  return child != children.end() ? *child : none;
}

Setting* Setting::find(std::string_view name) {
  const auto child = std::ranges::find(children, name, &Setting::key);
  return child != children.end() ? &*child : nullptr;
}

bool Setting::holds_secret() const { return is_secret || std::ranges::any_of(children, &Setting::holds_secret); }

std::string Setting::shown() const {
  if (kind == Kind::list) return "a list";
  if (kind == Kind::map) return "a map";
  if (kind != Kind::scalar) return "nothing";
  return is_secret ? "the value from the environment" : "`" + printable(shorten(text, 60)) + "`";
}

std::optional<bool> Setting::boolean() const {
  const std::string word = to_lower(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

std::optional<std::int64_t> Setting::integer() const {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::optional<Duration> Setting::duration() const {
  const auto micros = measure(*this, {{"ms", 1e3}, {"s", 1e6}, {"m", 60e6}, {"h", 3600e6}, {"d", 86400e6}});
  return micros ? std::optional(Duration(std::llround(*micros))) : std::nullopt;
}

std::optional<std::uint64_t> Setting::size() const {
  const auto bytes = measure(
      *this,
      {{"", 1}, {"b", 1}, {"kb", 1e3}, {"mb", 1e6}, {"gb", 1e9}, {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}});
  return bytes ? std::optional<std::uint64_t>(std::llround(*bytes)) : std::nullopt;
}

std::optional<double> Setting::share() const {
  const auto percent = measure(*this, {{"%", 1}});
  return percent && *percent <= 100 ? std::optional(*percent / 100) : std::nullopt;
}

std::vector<std::string> texts_of(const Setting& list) {
  if (list.kind == Setting::Kind::scalar) return {list.text};
  std::vector<std::string> texts;
  for (const Setting& element : list.children) texts.push_back(element.text);
  return texts;
}

}  // namespace bycatch
