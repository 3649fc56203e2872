#pragma once

// Counts of dead letters. Unless it is given a set, none costs more with more letters.

#include "store/letter_set.hpp"
#include "store/sql/database.hpp"

#include <bycatch/detail/failed.hpp>

namespace bycatch::sql {

/// By the id of a cause.
using CauseCounts = std::map<std::int64_t, std::int64_t>;

CauseCounts open_by_cause(Database& database);
/// Of the letters in the set, open or resolved.
CauseCounts count_by_cause(Database& database, const LetterSet& letters);

struct CauseHistory {
  std::shared_ptr<const detail::Cause> cause;
  Time first_seen_at;
  Time last_seen_at;
};
CauseHistory history_of(Database& database, std::int64_t cause_id);

/// The new letters of one cause in one span of time, whatever has become of them.
struct Arrival {
  std::int64_t span = 0;  ///< Counted from 0.
  std::int64_t cause_id = 0;
  std::int64_t letters = 0;
};
/// The first span begins with the minute that `from` is in.
std::vector<Arrival> arrivals(Database& database, Time from, std::chrono::minutes span);

/// When the open letter with the lowest id was first seen.
std::optional<Time> oldest_open(Database& database);

}  // namespace bycatch::sql
