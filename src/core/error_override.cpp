#include <bycatch/step.hpp>

#include <algorithm>

namespace bycatch {

const ErrorOverride* find_override(std::span<const ErrorOverride> overrides, std::string_view type) {
  auto found = std::ranges::find(overrides, type, &ErrorOverride::type);
  if (found == overrides.end()) {
    found = std::ranges::find_if(overrides, [&](const ErrorOverride& each) {
      return std::ranges::equal(each.type, type, [](char wanted, char c) { return wanted == '?' || wanted == c; });
    });
  }
  return found != overrides.end() ? &*found : nullptr;
}

}  // namespace bycatch
