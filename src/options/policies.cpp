#include "options/policies.hpp"

#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bycatch {
namespace {

using enum Option::Type;

std::string type_named(const std::string& key) {
  std::string status = to_lower(key);
  const auto is_status_digit = [](char c) { return is_digit(c) || c == 'x'; };
  if (status.size() != 3 || !is_digit(status[0]) || !std::ranges::all_of(status, is_status_digit)) return key;
  std::ranges::replace(status, 'x', '?');
  return "http_" + status;
}

}  // namespace

Option retry_option(const char* doc) {
  const Retry usual;
  const auto left_out = [](const char* text, Duration value) {
    return fmt::format("{} Left out, it is {:g}s.", text, std::chrono::duration<double>(value).count());
  };
  return {.name = "retry",
          .type = object,
          .doc = doc,
          .keys = {
              {.name = "attempts",
               .type = integer,
               .doc = fmt::format("Tries in all. Left out, it is {}.", usual.attempts),
               .lowest = 1,
               .highest = 1'000'000},
              {"base", duration, left_out("The first wait, which then doubles.", usual.base)},
              {"max", duration, left_out("The longest wait.", usual.max)},
              {"outage_limit", duration, left_out("An outage that lasts longer pauses the run.", usual.outage_limit)}}};
}

RetryOverride retry_of(const Setting& given) {
  return {given["attempts"].integer(), given["base"].duration(), given["max"].duration(),
          given["outage_limit"].duration()};
}

std::optional<Category> category_named(std::string_view name) {
  for (const Category category :
       {Category::validation, Category::poison, Category::retryable, Category::outage, Category::fatal}) {
    if (name_of(category) == name) return category;
  }
  return std::nullopt;
}

Option errors_option() {
  return {
      .name = "errors",
      .type = map,
      .doc =
          "By error type or HTTP status (`404`, `5xx`): a category, `skip` to filter the record out, or `pass` to "
          "let it go on unchanged.",
      .element = []() -> const Option& {
        static const Option action{.choices = {"validation", "poison", "retryable", "outage", "fatal", "skip", "pass"}};
        return action;
      }};
}

std::vector<ErrorOverride> error_overrides_of(const Setting& given) {
  std::vector<ErrorOverride> overrides;
  for (const Setting& entry : given.children) {
    ErrorOverride& added = overrides.emplace_back(type_named(entry.key));
    if (const auto category = category_named(entry.text)) {
      added.category = *category;
    } else {
      added.action = entry.text == "pass" ? ErrorOverride::Action::pass : ErrorOverride::Action::skip;
    }
  }
  return overrides;
}

}  // namespace bycatch
