#include "store/sql/replay_lane.hpp"

#include "engine/store.hpp"
#include "store/sql/letter_reading.hpp"
#include "store/sql/replays.hpp"

#include <algorithm>

namespace bycatch::sql {
namespace {

/// How much time that went unused a paced replay may make up for.
constexpr Duration max_catch_up = std::chrono::milliseconds(100);
constexpr std::int64_t all_taken = INT64_MAX;

constexpr const char* select_queued =
    "SELECT block, queued FROM replay_letters WHERE replay_id = ? AND block >= ? AND queued != 0 ORDER BY block LIMIT "
    "?";
constexpr std::int64_t blocks_per_chunk = 128;

bool has_queued_after(Database& database, std::int64_t replay, std::int64_t id) {
  Query row = database.query(select_queued);
  for (row.bind(replay, block_of(id), std::int64_t{2}); row.next();) {
    if ((row.bits(1) & bits_after(row.integer(0), id)) != 0) return true;
  }
  return false;
}

}  // namespace

std::optional<ReplayLane::Turn> ReplayLane::next_turn() {
  std::optional<Turn> first;
  for (Query row = database_.query("SELECT id, gap FROM replays ORDER BY id"); row.next();) {
    Cursor& cursor = cursors_[row.integer(0)];
    // A replay never gains letters, so one that has none left need not be searched again.
    if (cursor.last_taken == all_taken || !has_queued_after(database_, row.integer(0), cursor.last_taken)) {
      cursor.last_taken = all_taken;
    } else if (!first || cursor.due < cursors_[first->replay].due) {
      first = {row.integer(0), Duration(row.integer(1))};
    }
  }
  return first;
}

void ReplayLane::drop_cancelled() {
  for (const std::int64_t replay : cancelled_replays(database_)) {
    std::int64_t& last_taken = cursors_[replay].last_taken;
    if (last_taken == all_taken) continue;
    give_back(database_, replay, last_taken);
    last_taken = all_taken;
  }
}

std::optional<Time> ReplayLane::next_due() {
  const std::optional<Turn> turn = next_turn();
  return turn ? std::optional(cursors_[turn->replay].due) : std::nullopt;
}

void ReplayLane::take_due(Time now, Chunk& chunk) {
  const std::optional<Turn> turn = next_turn();
  if (!turn) return;
  Cursor& cursor = cursors_[turn->replay];
  cursor.due = cursor.due == Time() ? now : std::max(cursor.due, now - max_catch_up);
  const auto take = [&](detail::Failed&& pending) {
    const std::int64_t id = pending.rare().letter_id;
    if (cursor.due > now || !add_pending(chunk, std::move(pending))) return false;
    cursor = {id, cursor.due + turn->gap};
    return true;
  };
  FailureReader reader(database_);
  Query row = database_.query(select_queued);
  for (row.bind(turn->replay, block_of(cursor.last_taken), blocks_per_chunk); row.next();) {
    const Bits bits = row.bits(1) & bits_after(row.integer(0), cursor.last_taken);
    if (bits != 0 && !read_for_replay(database_, reader, row.integer(0), bits, take)) return;
  }
}

}  // namespace bycatch::sql
