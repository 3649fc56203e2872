#include "store/sql/ledger_rows.hpp"

namespace bycatch::sql {

Ledger total_ledger(Database& database, std::string_view partitions) {
  Query row = database.query(
      "SELECT sum(read), sum(split), sum(written), sum(filtered), sum(pending), sum(dead), sum(discarded) FROM " +
      std::string(partitions));
  row.next();
  Ledger ledger;
  int column = 0;
  Ledger::for_each_count([&](const char*, auto count) { ledger.*count = row.integer(column++); });
  return ledger;
}

void add_to_ledger(Database& database, const std::string& partition, const Ledger& gain) {
  Query query = database.query(
      "INSERT INTO partitions AS p VALUES (?1, NULL, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (name) DO UPDATE SET "
      "read = p.read + ?2, split = p.split + ?3, written = p.written + ?4, filtered = p.filtered + ?5, "
      "pending = p.pending + ?6, dead = p.dead + ?7, discarded = p.discarded + ?8");
  query.bind(partition);
  Ledger::for_each_count([&](const char*, auto count) { query.bind(gain.*count); });
  query.run();
}

void move_in_ledger(Database& database, std::span<const Slice> letters, std::int64_t Ledger::* from,
                    std::int64_t Ledger::* to) {
  std::map<std::int64_t, std::int64_t> by_stream;
  for (const Slice& slice : letters) by_stream[slice.stream_id] += count_of(slice.bits);
  for (const auto& [stream, count] : by_stream) {
    Ledger gain;
    gain.*from = -count;
    gain.*to = count;
    Query row = database.query("SELECT partition FROM streams WHERE id = ?");
    for (row.bind(stream); row.next();) add_to_ledger(database, row.text(0), gain);
  }
}

}  // namespace bycatch::sql
