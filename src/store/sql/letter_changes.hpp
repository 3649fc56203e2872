#pragma once

// Changes to dead letters, which any process may make while a pipeline runs. Each is made in short transactions, passes
// over letters that are being replayed, and returns how many it changed.

#include "store/letter_set.hpp"
#include "store/sql/database.hpp"

#include <bycatch/detail/failed.hpp>

#include <span>

namespace bycatch::sql {

std::int64_t discard_letters(Database& database, const LetterSet& letters, Time now);

struct Edit {
  std::int64_t letter_id = 0;
  std::optional<std::string> bytes;  ///< Nothing takes an earlier edit back.
};
/// One transaction.
std::int64_t edit_letters(Database& database, std::span<const Edit> edits, Time now);

struct Purged {
  std::int64_t deleted = 0;
  std::int64_t not_forwarded = 0;  ///< Kept, since a target still waits for its copy.
};
/// Deletes those of the letters that were resolved before a time, for as long as `may_go_on`.
Purged purge_letters(Database& database, const LetterSet& letters, Time resolved_before,
                     const std::function<bool()>& may_go_on);
/// The letters that were resolved before a time.
LetterSet resolved_before(Database& database, Time time);

struct ImportedLetter {
  detail::Failed failed;
  Time dated{};                  ///< The time in its identity, if there is one.
  std::uint64_t identity = 0;    ///< A letter is not added if one with this date and identity ever was.
  std::int64_t exported_id = 0;  ///< Nor if it is this store's own letter of this id.
  std::optional<std::string> edit{};
};
/// One transaction.
std::int64_t import_letters(Database& database, std::span<const ImportedLetter> letters, Time now);

}  // namespace bycatch::sql
