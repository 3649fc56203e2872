#include "store/sql/letter_counts.hpp"

#include "store/sql/letter_reading.hpp"

namespace bycatch::sql {

CauseCounts open_by_cause(Database& database) {
  CauseCounts counts;
  for (Query row = database.query("SELECT id, open_letters FROM causes WHERE open_letters > 0"); row.next();)
    counts[row.integer(0)] = row.integer(1);
  return counts;
}

CauseCounts count_by_cause(Database& database, const LetterSet& letters) {
  CauseCounts counts;
  for (const auto& [block, bits] : letters) {
    Query row = database.query(
        "SELECT cause_id, bits & ?2 FROM open_letters WHERE block = ?1 AND bits & ?2 != 0 UNION ALL "
        "SELECT cause_id, bits & ?2 FROM resolved_letters WHERE block = ?1 AND bits & ?2 != 0");
    for (row.bind(block, bits); row.next();) counts[row.integer(0)] += count_of(row.bits(1));
  }
  return counts;
}

CauseHistory history_of(Database& database, std::int64_t cause_id) {
  CauseHistory history{FailureReader(database).cause(cause_id), {}, {}};
  Query row = database.query("SELECT first_seen_at, last_seen_at FROM causes WHERE id = ?");
  for (row.bind(cause_id); row.next();) history = {history.cause, row.time(0), row.time(1)};
  return history;
}

std::vector<Arrival> arrivals(Database& database, Time from, std::chrono::minutes span) {
  std::vector<Arrival> found;
  Query row = database.query(
      "SELECT (minute - ?1) / ?2, cause_id, sum(letters) FROM arrivals WHERE minute >= ?1 GROUP BY 1, 2");
  for (row.bind(minute_of(from), std::int64_t{span.count()}); row.next();)
    found.push_back({row.integer(0), row.integer(1), row.integer(2)});
  return found;
}

std::optional<Time> oldest_open(Database& database) {
  std::optional<Time> oldest;
  read_letters(database, {{.limit = 1}}, [&](const Letter& letter) {
    oldest = letter.failed.first_seen_at;
    return false;
  });
  return oldest;
}

}  // namespace bycatch::sql
