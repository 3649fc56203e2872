#pragma once

// Replays as the store keeps them. Any process may queue one; the holder of the lock runs it.

#include "store/letter_set.hpp"
#include "store/sql/database.hpp"

#include <vector>

namespace bycatch::sql {

struct ReplayTerms {
  std::string selection{};  ///< Any text by which to find the replay again.
  Duration gap{};           ///< Between two letters.
  std::size_t max_bytes = SIZE_MAX;
};

struct ReplayProgress {
  std::int64_t chosen = 0;
  std::int64_t queued = 0;     ///< Not run yet.
  std::int64_t unsettled = 0;  ///< Queued, or waiting for a retry.
  std::int64_t fixed = 0;
  std::int64_t too_large = 0;  ///< Left out, and not among the chosen.
};

/// Takes out of the set, and counts, the letters that were too large to read and still are.
std::int64_t drop_too_large(Database& database, LetterSet& letters, std::size_t max_bytes);
/// Makes those of the letters that are at rest pending, all at once. Returns the replay's id.
std::int64_t queue_replay(Database& database, LetterSet letters, const ReplayTerms& terms);
/// The id of an unfinished replay of this selection, which goes on at the new pace.
std::optional<std::int64_t> resume_replay(Database& database, const ReplayTerms& terms);

/// Marks every unfinished replay as cancelled. Only the holder of the lock knows which letters are under way, so it is
/// the one to give the others back.
void cancel_replays(Database& database);
/// The cancelled replays that still have queued letters.
std::vector<std::int64_t> cancelled_replays(Database& database);
/// Needs the lock. Makes the replay's queued letters past an id dead again, as if they had never been chosen.
void give_back(Database& database, std::int64_t replay, std::int64_t after_id);
std::vector<std::int64_t> unfinished_replays(Database& database);

ReplayProgress replay_progress(Database& database, std::int64_t replay);
LetterSet failed_again(Database& database, std::int64_t replay);

/// What one epoch found. A letter that ran and is in neither other set has failed again.
struct ReplayVerdicts {
  LetterSet ran;
  LetterSet fixed;
  LetterSet retrying;
};
/// Within the epoch's transaction.
void settle_replayed(Database& database, const ReplayVerdicts& verdicts, Time now);

}  // namespace bycatch::sql
