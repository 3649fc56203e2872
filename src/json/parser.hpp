#pragma once

#include "json/value.hpp"

#include <cstddef>
#include <cstdint>
#include <expected>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace bycatch::json {

inline constexpr int default_max_depth = 512;
/// Parsing and writing recurse, so this keeps them well inside a thread's stack.
inline constexpr int highest_max_depth = 4096;

struct ParseError {
  enum class Kind : std::uint8_t { syntax, not_utf8, too_deep };
  Kind kind = Kind::syntax;
  std::string_view what;  ///< A constant text, free of the record's values.
  std::optional<std::size_t> offset;
};

/// Checks all of a JSON text and gives a view of it. One for each thread.
class Parser {
 public:
  explicit Parser(int max_depth = default_max_depth);
  Parser(Parser&& other) noexcept;
  ~Parser();

  /// `text` must be followed by `padding_bytes`, as all text in a chunk, an arena or a `Buffer` is. The value lasts as
  /// long as the text and the arena do. A repeated key keeps its first place and its last value, at any depth.
  std::expected<Value, ParseError> parse(std::string_view text, Arena& arena);

  /// An array's elements. Opening a parsed array reads its text again, so keep the result.
  std::span<const Value> elements(const Value& array, Arena& arena);

  /// A string's text, with its escapes decoded.
  std::string_view decode(const Value& string, Arena& arena) {
    return string.is_escaped() ? unescape(string.text(), arena) : string.text();
  }
  /// A string's text, and any other value's JSON. It lasts as long as the value and the arena do.
  std::string_view text_of(const Value& value, Arena& arena);

 private:
  std::string_view unescape(std::string_view contents, Arena& arena);

  class Walker;
  std::unique_ptr<Walker> walker_;
};

}  // namespace bycatch::json
