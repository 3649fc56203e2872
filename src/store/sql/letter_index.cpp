#include "store/sql/letter_index.hpp"

#include <algorithm>

namespace bycatch::sql {

std::int64_t last_letter_id(Database& database) { return database.last_id("dead_letters"); }

void find_open(Database& database, std::int64_t block, Bits bits, std::vector<Slice>& found) {
  Query row =
      database.query("SELECT cause_id, stream_id, bits & ?2 FROM open_letters WHERE block = ?1 AND bits & ?2 != 0");
  for (row.bind(block, bits); row.next();) found.push_back({block, row.integer(0), row.integer(1), row.bits(2)});
}

Bits replaying_in(Database& database, std::int64_t block) {
  Bits bits = 0;
  Query row = database.query("SELECT unsettled FROM replay_letters WHERE block = ? AND unsettled != 0");
  for (row.bind(block); row.next();) bits |= row.bits(0);
  return bits;
}

void LetterIndex::add_new(std::int64_t id, std::int64_t cause_id, std::int64_t stream_id,
                          const detail::Failed& failed) {
  add_again(id, cause_id, stream_id, failed);
  ++arrivals_[{minute_of(failed.failed_at), cause_id}];
}

void LetterIndex::add_again(std::int64_t id, std::int64_t cause_id, std::int64_t stream_id,
                            const detail::Failed& failed) {
  CauseChange& change = causes_[cause_id];
  ++change.open;
  change.first_seen_at = std::min(change.first_seen_at, failed.first_seen_at);
  change.last_seen_at = std::max(change.last_seen_at, failed.failed_at);
  for (auto slice = added_.rbegin(); slice != added_.rend() && slice->block == block_of(id); ++slice) {
    if (slice->cause_id != cause_id || slice->stream_id != stream_id) continue;
    slice->bits |= bit_of(id);
    return;
  }
  added_.push_back({block_of(id), cause_id, stream_id, bit_of(id)});
}

std::vector<Slice> LetterIndex::take_out(std::int64_t block, Bits bits) {
  std::vector<Slice> taken;
  find_open(database_, block, bits, taken);
  for (const Slice& slice : taken) causes_[slice.cause_id].open -= count_of(slice.bits);
  database_.query("DELETE FROM open_letters WHERE block = ?1 AND bits & ~?2 = 0").bind(block, bits).run();
  database_.query("UPDATE open_letters SET bits = bits & ~?2 WHERE block = ?1 AND bits & ?2 != 0")
      .bind(block, bits)
      .run();
  // Only an open letter holds its key.
  database_
      .query(
          "UPDATE dead_letters INDEXED BY letters_that_hold SET order_key = NULL WHERE id BETWEEN ? AND ? AND "
          "order_key IS NOT NULL AND (? >> CAST(id % 64 AS INTEGER)) & 1 = 1")
      .bind(first_id(block, bits), last_id(block, bits), bits)
      .run();
  return taken;
}

std::vector<Slice> LetterIndex::resolve(std::int64_t block, Bits bits, std::string_view resolution, Time now) {
  if (bits == 0) return {};
  std::vector<Slice> taken = take_out(block, bits);
  for (const Slice& slice : taken) {
    database_
        .query(
            "INSERT INTO resolved_letters (block, cause_id, stream_id, bits, resolved_at, resolution) VALUES "
            "(?,?,?,?,?,?)")
        .bind(block, slice.cause_id, slice.stream_id, slice.bits, now, resolution)
        .run();
  }
  return taken;
}

void LetterIndex::finish() {
  for (const Slice& slice : added_) {
    database_
        .query(
            "INSERT INTO open_letters VALUES (?,?,?,?) ON CONFLICT (block, cause_id, stream_id) DO UPDATE SET bits = "
            "open_letters.bits | excluded.bits")
        .bind(slice.block, slice.cause_id, slice.stream_id, slice.bits)
        .run();
  }
  for (const auto& [cause, change] : causes_) {
    database_
        .query(
            "UPDATE causes SET open_letters = open_letters + ?1, first_seen_at = CASE WHEN first_seen_at < ?2 THEN "
            "first_seen_at ELSE ?2 END, "
            "last_seen_at = CASE WHEN last_seen_at > ?3 THEN last_seen_at ELSE ?3 END WHERE id = ?4")
        .bind(change.open, change.first_seen_at, change.last_seen_at, cause)
        .run();
  }
  if (!arrivals_.empty()) {
    // They serve only for trends, and would otherwise grow for as long as letters come.
    constexpr std::int64_t minutes_kept = std::chrono::minutes(std::chrono::days(1)).count();
    database_.query("DELETE FROM arrivals WHERE minute < ?").bind(arrivals_.begin()->first.first - minutes_kept).run();
  }
  for (const auto& [key, letters] : arrivals_) {
    database_
        .query(
            "INSERT INTO arrivals VALUES (?,?,?) ON CONFLICT (minute, cause_id) DO UPDATE SET letters = "
            "arrivals.letters + excluded.letters")
        .bind(key.first, key.second, letters)
        .run();
  }
}

}  // namespace bycatch::sql
