// Taking pending records. Retries are taken in the order of (due time, id).

#include "store/sqlite/failure_rows.hpp"
#include "store/sqlite/store.hpp"

#include <fmt/format.h>

namespace bycatch::sqlite {
namespace {

static_assert(std::to_underlying(Lane::ordered) == 3, "the SQL names it");

std::string select_pending(std::string_view rest) {
  return fmt::format("SELECT {}, {} FROM pending {}", FailureReader::columns, FailureReader::waiting_columns, rest);
}

}  // namespace

void SqliteStore::begin_run(Time latest, bool keeps_order) {
  taken_ = {};
  replay_lane_.rewind();
  replay_lane_.drop_cancelled();
  // So that the run reads the ledger again, which that may have changed.
  data_version_.reset();
  database_.write([&] {
    if (!keeps_order) {
      database_.query("UPDATE pending SET lane = retry_count < 0, order_key = NULL WHERE lane = 3").run();
    }
    database_.query("UPDATE pending SET due_at = ?1 WHERE lane IN (0, 1, 3) AND due_at > ?1").bind(latest).run();
  });
}

bool SqliteStore::changed_outside() {
  const auto version = database_.integer("PRAGMA data_version");
  if (std::exchange(data_version_, version) == version) return false;
  replay_lane_.drop_cancelled();
  return true;
}

// SQLite seeks on the first column alone of `(due_at, id) > (?, ?)`, so it would scan all that was taken with one due
// time. Two ranges avoid that.
std::optional<Time> SqliteStore::next_due(Lane lane) {
  if (lane == Lane::replay) return replay_lane_.next_due();
  const std::int64_t number = std::to_underlying(lane);
  const auto& [due_at, id] = taken_[number];
  const auto due = database_.integer(
      "SELECT coalesce((SELECT due_at FROM pending WHERE lane = ?3 AND due_at = ?1 AND id > ?2 LIMIT 1), "
      "(SELECT min(due_at) FROM pending WHERE lane = ?3 AND due_at > ?1))",
      due_at, id, number);
  return due ? std::optional(Time(Duration(*due))) : std::nullopt;
}

void SqliteStore::take_due(Lane lane, Time now, Chunk& chunk) {
  if (lane == Lane::replay) return replay_lane_.take_due(now, chunk);
  const std::int64_t number = std::to_underlying(lane);
  auto& taken = taken_[number];
  FailureReader reader(database_);
  const auto take_all = [&](Query& rows) {
    while (rows.next()) {
      detail::Failed pending = reader.read_waiting(rows);
      const std::pair place(pending.rare().due_at.value_or(Time()), pending.rare().pending_id);
      if (place.first > now || !add_pending(chunk, std::move(pending))) return false;
      taken = place;
    }
    return true;
  };
  for (const char* range : {"due_at = ?1 AND id > ?2", "due_at > ?1"}) {
    Query rows = database_.query(select_pending(fmt::format("WHERE lane = ?3 AND {} ORDER BY due_at, id", range)));
    if (!take_all(rows.bind(taken.first, taken.second, number))) return;
  }
}

void SqliteStore::for_each_ordered(const std::function<void(std::int64_t, std::int64_t, Time)>& take) {
  for (Query row =
           database_.query("SELECT order_key, turn, due_at FROM pending INDEXED BY pending_by_key WHERE lane = 3 "
                           "ORDER BY order_key, turn, path");
       row.next();) {
    take(row.integer(0), row.integer(1), row.time(2));
  }
}

void SqliteStore::take_ordered(std::int64_t key, Chunk& chunk) {
  FailureReader reader(database_);
  Query rows =
      database_.query(select_pending("INDEXED BY pending_by_key WHERE lane = 3 AND order_key = ? ORDER BY turn, path"));
  for (rows.bind(key); rows.next() && add_pending(chunk, reader.read_waiting(rows));) {
  }
}

std::vector<std::int64_t> SqliteStore::held_keys() {
  std::vector<std::int64_t> keys;
  for (Query row = database_.query("SELECT DISTINCT order_key FROM dead_letters INDEXED BY letters_that_hold "
                                   "WHERE order_key IS NOT NULL");
       row.next();) {
    keys.push_back(row.integer(0));
  }
  return keys;
}

}  // namespace bycatch::sqlite
