#include "options/option.hpp"

#include "core/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace bycatch {
namespace {

using Kind = Setting::Kind;
using Type = Option::Type;

/// What the setting should have been, if it is not.
std::optional<std::string> misfit(const Setting& setting, const Option& option) {
  const auto unless = [](bool fits, std::string wanted) { return fits ? std::nullopt : std::optional(wanted); };
  const auto in_range = [&](auto number) {
    return number && std::cmp_greater_equal(*number, option.lowest) && std::cmp_less_equal(*number, option.highest);
  };
  switch (option.type) {
    case Type::any: return std::nullopt;
    case Type::text: return unless(setting.kind == Kind::scalar, "text");
    case Type::boolean: return unless(setting.boolean().has_value(), "true or false");
    case Type::integer:
      return unless(in_range(setting.integer()),
                    option.highest == INT64_MAX
                        ? fmt::format("a whole number of at least {}", option.lowest)
                        : fmt::format("a whole number from {} to {}", option.lowest, option.highest));
    case Type::duration: return unless(setting.duration().has_value(), "a duration such as 500ms, 30s or 5m");
    case Type::size:
      return unless(in_range(setting.size()),
                    fmt::format("a size from {} to {}", size_text(option.lowest), size_text(option.highest)));
    case Type::share_or_off:
      return unless(setting.share() || setting.boolean() == false, "a percentage such as 5%, or off");
    case Type::list: return unless(setting.kind == Kind::list, "a list");
    case Type::object:
    case Type::map: return unless(setting.kind == Kind::map, "a map of keys and values");
  }
  std::unreachable();
}

/// Makes a bare value the only child of a list or a map.
void wrap(Setting& setting, Kind kind, const std::string& key) {
  Setting child = setting;
  child.key = key;
  setting.kind = kind;
  setting.children = {std::move(child)};
}

void validate_keys(Setting& setting, const Option& option, Problems& problems) {
  std::vector<std::string> names;
  for (const Option& key : option.keys) names.push_back(key.name);
  std::vector<std::string> misspelled;
  for (const Setting& child : setting.children) {
    if (std::ranges::contains(names, child.key)) continue;
    problems.add(child.key_place, fmt::format("unknown key `{}`", printable(child.key)), suggest(child.key, names));
    misspelled.push_back(nearest(child.key, names).value_or(""));
  }
  for (const Option& key : option.keys) {
    if (Setting* const child = setting.find(key.name)) {
      validate(*child, key, problems);
    } else if (key.required) {
      if (std::ranges::contains(misspelled, key.name)) continue;
      const bool is_named = !setting.key.empty();
      problems.add(is_named ? setting.key_place : setting.place,
                   is_named ? fmt::format("`{}` needs `{}`", printable(setting.key), key.name)
                            : fmt::format("`{}` is missing", key.name),
                   key.doc);
    } else if (!key.fallback.empty()) {
      setting.children.push_back({.kind = Kind::scalar, .text = key.fallback, .place = setting.place, .key = key.name});
    }
  }
}

}  // namespace

const Option& any_text() {
  static const Option option;
  return option;
}

const Option& any_value() {
  static const Option option{.type = Type::any};
  return option;
}

void validate(Setting& setting, const Option& option, Problems& problems) {
  if (setting.is_broken) return;
  const bool is_container = option.type == Type::list || option.type == Type::object || option.type == Type::map;
  if (setting.kind == Kind::null && is_container) setting.kind = option.type == Type::list ? Kind::list : Kind::map;
  if (setting.kind == Kind::scalar && option.type == Type::list) wrap(setting, Kind::list, setting.key);
  if (setting.kind == Kind::scalar && !option.shorthand.empty()) wrap(setting, Kind::map, option.shorthand);

  const std::string name = setting.key.empty() ? "this" : "`" + printable(setting.key) + "`";
  if (const auto wanted = misfit(setting, option)) {
    problems.add(setting.place, fmt::format("{} must be {}, not {}", name, *wanted, setting.shown()));
    setting.is_broken = true;
    setting.children.clear();
  } else if (!option.choices.empty() && !std::ranges::contains(option.choices, setting.text)) {
    problems.add(setting.place, fmt::format("{} cannot be {}", name, setting.shown()),
                 suggest(setting.is_secret ? "" : setting.text, option.choices));
    setting.is_broken = true;
  } else if (option.type == Type::object) {
    validate_keys(setting, option, problems);
  } else if (option.element != nullptr) {
    for (Setting& child : setting.children) validate(child, option.element(), problems);
  }
}

std::string suggest(std::string_view word, const std::vector<std::string>& valid) {
  if (const auto near = nearest(word, valid)) return fmt::format("did you mean `{}`?", *near);
  return fmt::format("valid here: {}", fmt::join(valid, ", "));
}

}  // namespace bycatch
