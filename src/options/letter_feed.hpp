#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string_view>

namespace bycatch {

/// Dead letters in another system, for `dlq import`.
struct LetterFeed {
  /// Gives each as a line in the form of an export.
  std::function<void(const std::function<void(std::string_view)>& take)> fetch{};
  /// All are stored now, but for these lines, which count from 1.
  std::function<void(const std::set<std::int64_t>& refused)> settle = [](const std::set<std::int64_t>&) {};
};

}  // namespace bycatch
