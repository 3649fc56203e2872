#include "store/sql/replays.hpp"

#include "store/sql/ledger_rows.hpp"
#include "store/sql/letter_reading.hpp"

#include <algorithm>

namespace bycatch::sql {
namespace {

/// A command may still be about to report on a replay that has finished.
constexpr std::int64_t replays_kept = 16;

void forget_old_replays(Database& database, std::int64_t latest) {
  database
      .query(
          "DELETE FROM replays WHERE id <= ? AND NOT EXISTS (SELECT 1 FROM replay_letters WHERE replay_id = id AND "
          "unsettled != 0)")
      .bind(latest - replays_kept)
      .run();
  database.query("DELETE FROM replay_letters WHERE replay_id <= ? AND replay_id NOT IN (SELECT id FROM replays)")
      .bind(latest - replays_kept)
      .run();
}

Bits edited_in(Database& database, std::int64_t block) {
  Bits bits = 0;
  Query row = database.query("SELECT letter_id FROM edits WHERE letter_id BETWEEN ? AND ?");
  for (row.bind(first_id(block, all_bits), last_id(block, all_bits)); row.next();) bits |= bit_of(row.integer(0));
  return bits;
}

std::vector<std::int64_t> ids_from(Database& database, std::string_view sql) {
  std::vector<std::int64_t> ids;
  for (Query row = database.query(sql); row.next();) ids.push_back(row.integer(0));
  return ids;
}

}  // namespace

std::int64_t drop_too_large(Database& database, LetterSet& letters, std::size_t max_bytes) {
  LetterSet suspects;
  for (Query row = database.query(
           "SELECT block, bits FROM causes c CROSS JOIN open_letters WHERE cause_id = c.id AND reason = 'too_large'");
       row.next();) {
    if (const Bits bits = row.bits(1) & bits_in(letters, row.integer(0))) suspects[row.integer(0)] |= bits;
  }
  std::int64_t dropped = 0;
  FailureReader reader(database);
  for (const auto& [block, bits] : suspects) {
    read_for_replay(database, reader, block, bits, [&](const detail::Failed& pending) {
      const std::int64_t id = pending.rare().letter_id;
      if (record_size(pending) <= max_bytes) return true;
      letters[block_of(id)] &= ~bit_of(id);
      if (letters[block_of(id)] == 0) letters.erase(block_of(id));
      ++dropped;
      return true;
    });
  }
  return dropped;
}

std::int64_t queue_replay(Database& database, LetterSet letters, const ReplayTerms& terms) {
  const std::int64_t too_large = drop_too_large(database, letters, terms.max_bytes);
  std::int64_t replay = 0;
  database.write([&] {
    replay = database
                 .integer("INSERT INTO replays (selection, gap, too_large) VALUES (?,?,?) RETURNING id",
                          terms.selection, terms.gap.count(), too_large)
                 .value();
    forget_old_replays(database, replay);
    std::vector<Slice> moved;
    for (const auto& [block, wanted] : letters) {
      const std::size_t before = moved.size();
      find_open(database, block, wanted & ~replaying_in(database, block), moved);
      Bits bits = 0;
      for (const Slice& slice : std::span(moved).subspan(before)) bits |= slice.bits;
      if (bits != 0)
        database.query("INSERT INTO replay_letters VALUES (?1,?2,?3,?3,?3,0)").bind(replay, block, bits).run();
    }
    move_in_ledger(database, moved, &Ledger::dead, &Ledger::pending);
  });
  return replay;
}

std::optional<std::int64_t> resume_replay(Database& database, const ReplayTerms& terms) {
  const auto replay = database.integer(
      "SELECT max(id) FROM replays WHERE selection = ? AND is_cancelled = 0 AND EXISTS "
      "(SELECT 1 FROM replay_letters WHERE replay_id = id AND unsettled != 0)",
      terms.selection);
  if (replay) database.query("UPDATE replays SET gap = ? WHERE id = ?").bind(terms.gap.count(), *replay).run();
  return replay;
}

void cancel_replays(Database& database) {
  database.write([&] {
    database
        .query(
            "UPDATE replays SET is_cancelled = 1 WHERE id IN (SELECT replay_id FROM replay_letters WHERE unsettled != "
            "0)")
        .run();
  });
}

std::vector<std::int64_t> cancelled_replays(Database& database) {
  return ids_from(database,
                  "SELECT id FROM replays WHERE is_cancelled != 0 AND EXISTS "
                  "(SELECT 1 FROM replay_letters WHERE replay_id = id AND queued != 0)");
}

void give_back(Database& database, std::int64_t replay, std::int64_t after_id) {
  database.write([&] {
    LetterSet letters;
    Query row = database.query("SELECT block, queued FROM replay_letters WHERE replay_id = ? AND queued != 0");
    for (row.bind(replay); row.next();) {
      if (const Bits bits = row.bits(1) & bits_after(row.integer(0), after_id)) letters[row.integer(0)] = bits;
    }
    std::vector<Slice> moved;
    for (const auto& [block, bits] : letters) {
      find_open(database, block, bits, moved);
      database
          .query(
              "UPDATE replay_letters SET chosen = chosen & ?1, queued = queued & ?1, unsettled = unsettled & ?1 "
              "WHERE replay_id = ?2 AND block = ?3")
          .bind(~bits, replay, block)
          .run();
    }
    move_in_ledger(database, moved, &Ledger::pending, &Ledger::dead);
  });
}

std::vector<std::int64_t> unfinished_replays(Database& database) {
  return ids_from(database, "SELECT DISTINCT replay_id FROM replay_letters WHERE unsettled != 0");
}

ReplayProgress replay_progress(Database& database, std::int64_t replay) {
  ReplayProgress progress{.too_large =
                              database.integer("SELECT too_large FROM replays WHERE id = ?", replay).value_or(0)};
  Query row = database.query("SELECT chosen, queued, unsettled, fixed FROM replay_letters WHERE replay_id = ?");
  for (row.bind(replay); row.next();) {
    progress.chosen += count_of(row.bits(0));
    progress.queued += count_of(row.bits(1));
    progress.unsettled += count_of(row.bits(2));
    progress.fixed += count_of(row.bits(3));
  }
  return progress;
}

LetterSet failed_again(Database& database, std::int64_t replay) {
  LetterSet letters;
  Query row = database.query(
      "SELECT block, chosen & ~(unsettled | fixed) FROM replay_letters WHERE replay_id = ? AND chosen & ~(unsettled | "
      "fixed) != 0");
  for (row.bind(replay); row.next();) letters[row.integer(0)] = row.bits(1);
  return letters;
}

void settle_replayed(Database& database, const ReplayVerdicts& verdicts, Time now) {
  LetterIndex index(database);
  for (const auto& [block, ran] : verdicts.ran) {
    const Bits fixed = bits_in(verdicts.fixed, block);
    database
        .query(
            "UPDATE replay_letters SET queued = queued & ~?2, unsettled = unsettled & ~?3, fixed = fixed | (unsettled "
            "& ?4) WHERE block = ?1 AND unsettled != 0")
        .bind(block, ran, ran & ~bits_in(verdicts.retrying, block), fixed)
        .run();
    const Bits edited = edited_in(database, block);
    index.resolve(block, fixed & ~edited, "reprocessed", now);
    index.resolve(block, fixed & edited, "manual_fix", now);
  }
  index.finish();
}

}  // namespace bycatch::sql
