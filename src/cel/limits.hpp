#pragma once

#include <cstddef>
#include <cstdint>

namespace bycatch::cel {

inline constexpr std::size_t max_expression_bytes = 100'000;
/// Of an expression's tree. Compiling and evaluating recurse, so this keeps them well inside a thread's stack.
inline constexpr int max_nesting = 200;
/// Of lists and maps that are compared, formatted or turned into JSON.
inline constexpr int max_value_depth = 1000;

/// What one evaluation may cost.
struct Limits {
  /// A step is about one operation in a loop, or 16 bytes of text read.
  std::int64_t steps = 50'000'000;
  /// Of the strings, lists and maps that are built. No more than 2 GiB is ever granted.
  std::int64_t bytes = std::int64_t{256} << 20;
};

}  // namespace bycatch::cel
