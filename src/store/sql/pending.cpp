// Taking pending records. Retries are taken in the order of (due time, id).

#include "store/sql/failure_rows.hpp"
#include "store/sql/store.hpp"

#include <fmt/format.h>

namespace bycatch::sql {
namespace {

static_assert(std::to_underlying(Lane::ordered) == 3, "the SQL names it");

// A driver may fetch a whole result at once. Records can be large, so pages start small.
constexpr std::int64_t first_page = 16;
constexpr std::int64_t next_page(std::int64_t rows) { return std::min<std::int64_t>(4 * rows, 1024); }

}  // namespace

std::string SqlStore::select_pending(std::string_view rest) const {
  return fmt::format("SELECT {}, {} FROM {} {}", FailureReader::columns, FailureReader::waiting_columns, share_.pending,
                     rest);
}

void SqlStore::begin_run(Time latest, bool keeps_order) {
  taken_ = {};
  replay_lane_.rewind();
  if (share_.has_replays) replay_lane_.drop_cancelled();
  // So that the run reads the ledger again, which that may have changed.
  version_.reset();
  database_.write([&] {
    if (!keeps_order) {
      database_
          .query(fmt::format(
              "UPDATE {} SET lane = CASE WHEN retry_count < 0 THEN 1 ELSE 0 END, order_key = NULL WHERE lane = 3",
              share_.pending))
          .run();
    }
    database_.query(fmt::format("UPDATE {} SET due_at = ?1 WHERE lane IN (0, 1, 3) AND due_at > ?1", share_.pending))
        .bind(latest)
        .run();
  });
}

bool SqlStore::changed_outside() {
  const std::string now = version();
  if (std::exchange(version_, now) == now) return false;
  if (share_.has_replays) replay_lane_.drop_cancelled();
  return true;
}

// SQLite seeks on the first column alone of `(due_at, id) > (?, ?)`, so it would scan all that was taken with one due
// time. Two ranges avoid that.
std::optional<Time> SqlStore::next_due(Lane lane) {
  if (lane == Lane::replay) return share_.has_replays ? replay_lane_.next_due() : std::nullopt;
  const std::int64_t number = std::to_underlying(lane);
  const auto& [due_at, id] = taken_[number];
  const auto due = database_.integer(
      fmt::format("SELECT coalesce((SELECT due_at FROM {0} WHERE lane = ?3 AND due_at = ?1 AND id > ?2 LIMIT 1), "
                  "(SELECT due_at FROM {0} WHERE lane = ?3 AND due_at > ?1 ORDER BY due_at LIMIT 1))",
                  share_.pending),
      due_at, id, number);
  return due ? std::optional(Time(Duration(*due))) : std::nullopt;
}

void SqlStore::take_due(Lane lane, Time now, Chunk& chunk) {
  if (lane == Lane::replay) return share_.has_replays ? replay_lane_.take_due(now, chunk) : void();
  const std::int64_t number = std::to_underlying(lane);
  auto& taken = taken_[number];
  FailureReader reader(database_);
  std::int64_t page = first_page;
  // Nothing once the chunk is full or a record is not due.
  const auto take_page = [&](const char* range) -> std::optional<std::int64_t> {
    Query rows =
        database_.query(select_pending(fmt::format("WHERE lane = ?3 AND {} ORDER BY due_at, id LIMIT ?4", range)));
    std::int64_t count = 0;
    for (rows.bind(taken.first, taken.second, number, page); rows.next(); ++count) {
      detail::Failed pending = reader.read_waiting(rows);
      const std::pair place(pending.rare().due_at.value_or(Time()), pending.rare().pending_id);
      if (place.first > now || !add_pending(chunk, std::move(pending))) return std::nullopt;
      taken = place;
    }
    return count;
  };
  for (;; page = next_page(page)) {
    std::optional<std::int64_t> count = take_page("due_at = ?1 AND id > ?2");
    if (count && *count < page) count = take_page("due_at > ?1");
    if (count != page) return;
  }
}

void SqlStore::for_each_ordered(const std::function<void(std::int64_t, std::int64_t, Time)>& take) {
  for (Query row = database_.query(fmt::format("SELECT order_key, turn, due_at FROM {} INDEXED BY pending_by_key WHERE "
                                               "lane = 3 ORDER BY order_key, turn, path",
                                               share_.pending));
       row.next();) {
    take(row.integer(0), row.integer(1), row.time(2));
  }
}

void SqlStore::take_ordered(std::int64_t key, Chunk& chunk) {
  FailureReader reader(database_);
  const std::string line = select_pending(
      "INDEXED BY pending_by_key WHERE lane = 3 AND order_key = ? ORDER BY turn, path, id LIMIT ? OFFSET ?");
  for (std::int64_t page = first_page, taken = 0;; page = next_page(page)) {
    const std::int64_t end = taken + page;
    Query rows = database_.query(line);
    for (rows.bind(key, page, taken); rows.next() && add_pending(chunk, reader.read_waiting(rows));) ++taken;
    if (taken < end) return;
  }
}

std::vector<std::int64_t> SqlStore::held_keys() {
  std::vector<std::int64_t> keys;
  for (Query row = database_.query("SELECT DISTINCT order_key FROM dead_letters INDEXED BY letters_that_hold "
                                   "WHERE order_key IS NOT NULL");
       row.next();) {
    keys.push_back(row.integer(0));
  }
  return keys;
}

}  // namespace bycatch::sql
