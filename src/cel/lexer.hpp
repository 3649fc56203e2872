#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace bycatch::cel {

/// Bytes of the expression.
struct Place {
  std::size_t offset = 0;
  std::size_t length = 0;
};

/// Throws `CompileError`, which `Program::compile` catches.
[[noreturn]] void reject(Place place, std::string message, std::string suggestion = {});

struct Token {
  enum class Type : std::uint8_t { end, symbol, name, quoted_name, int64, uint64, real, string, bytes };
  Type type = Type::end;
  /// Without quotes or a number's suffix, and with escapes decoded.
  std::string text{};
  Place place{};
};

/// The last token is of the type `end`.
std::vector<Token> tokenize(std::string_view expression);

}  // namespace bycatch::cel
