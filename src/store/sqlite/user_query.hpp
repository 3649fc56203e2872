#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace bycatch::sqlite {

struct Cell {
  enum class Kind : std::uint8_t { null, number, text, bytes };
  Kind kind = Kind::null;
  std::string_view text;
};

/// Gives a column of `dead_letter_queue` that may hold a record's values, for one letter.
using MaskedColumn = std::function<std::optional<std::string>(std::int64_t id, std::string_view column)>;
using TakeRow = std::function<void(std::span<const std::string> names, std::span<const Cell> cells)>;

/// Runs one statement that a user wrote, on a connection of its own that can change nothing and open no other file.
/// With `masked`, a record's values can be reached through that alone. Bad SQL is a usage error.
void run_user_query(const std::string& store_path, const std::string& sql, const MaskedColumn& masked,
                    const TakeRow& take);

}  // namespace bycatch::sqlite
