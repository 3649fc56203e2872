#pragma once

// Finding and reading dead letters, always in the order of their ids. None of it holds a transaction open for long.

#include "store/sql/failure_rows.hpp"

namespace bycatch::sql {

struct Scope {
  enum class Letters : std::uint8_t {
    as_selected,  ///< Open ones, and resolved ones too if the selection says so.
    at_rest,      ///< Open, and not being replayed.
    replaying,
    resolved,
  };

  Selection selection{};
  Letters letters = Letters::as_selected;
  std::int64_t after_id = 0;
};

/// Returns whether to go on. It may change the letter, whose blob lasts as long as the database is open.
using TakeLetter = std::function<bool(Letter&)>;

/// The ids of the causes that fit the selection's group, step and category.
std::vector<std::int64_t> causes_of(Database& database, const Selection& selection);

/// Calls `take(block, bits)` until it returns false.
void scan_letters(Database& database, const Scope& scope, const std::function<bool(std::int64_t, Bits)>& take);
LetterSet select_letters(Database& database, const Scope& scope);

void read_letters(Database& database, const Scope& scope, const TakeLetter& take);
// These two return false if `take` did.
bool read_block(Database& database, FailureReader& reader, std::int64_t block, Bits bits, const TakeLetter& take);
/// Each as a pending record: with any edit for its bytes, and with all its attempts before it.
bool read_for_replay(Database& database, FailureReader& reader, std::int64_t block, Bits bits,
                     const std::function<bool(detail::Failed&&)>& take);

}  // namespace bycatch::sql
