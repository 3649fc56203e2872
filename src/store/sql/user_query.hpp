#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace bycatch::sql {

struct Cell {
  enum class Kind : std::uint8_t { null, number, text, bytes };
  Kind kind = Kind::null;
  std::string_view text;
};

/// Gives a column of `dead_letter_queue` that may hold a record's values, for one letter.
using MaskedColumn = std::function<std::optional<std::string>(std::int64_t id, std::string_view column)>;
using TakeRow = std::function<void(std::span<const std::string> names, std::span<const Cell> cells)>;

inline constexpr const char* goes_around_redaction =
    "that would go around `dead_letters.redact`; query `dead_letter_queue`, or add --reveal";

}  // namespace bycatch::sql
