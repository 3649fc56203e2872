#pragma once

#include "cel/lexer.hpp"
#include "cel/value.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace bycatch::cel {

/// An expression as it was written. Macros are still calls.
struct Syntax {
  enum class Form : std::uint8_t {
    scalar,     ///< `scalar`
    string,     ///< `text`
    bytes,      ///< `text`
    name,       ///< `text`, which may start with a dot
    select,     ///< `parts[0].text`
    index,      ///< `parts[0][parts[1]]`
    call,       ///< `text(parts...)`
    method,     ///< `parts[0].text(parts...)`
    operation,  ///< The operator `text`; `&&` and `||` take any number of parts
    list,
    map,  ///< Keys and values in turn
  };

  Form form = Form::scalar;
  Place place{};
  std::string text{};
  std::vector<Syntax> parts{};
  Value scalar{};
  /// `.?` or `[?`.
  bool is_optional = false;
  /// An item of a list or a value of a map that is left out when it is an empty optional.
  bool is_optional_item = false;
  int height = 1;
};

/// Throws `CompileError`. The tree is no higher than `max_nesting`.
Syntax parse(std::string_view expression);

}  // namespace bycatch::cel
