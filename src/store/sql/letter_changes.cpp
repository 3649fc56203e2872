#include "store/sql/letter_changes.hpp"

#include "store/sql/failure_rows.hpp"
#include "store/sql/ledger_rows.hpp"

#include <ranges>

namespace bycatch::sql {
namespace {

// Each takes some tens of milliseconds.
constexpr int blocks_per_discard = 1024;
constexpr int blocks_per_purge = 128;

/// Calls `work(first, end)` on consecutive parts of the set, each in a transaction, for as long as `may_go_on`.
template <class Work>
void in_turns(Database& database, const LetterSet& letters, int blocks, const std::function<bool()>& may_go_on,
              Work work) {
  for (auto first = letters.begin(); first != letters.end() && may_go_on();) {
    const auto end = std::ranges::next(first, blocks, letters.end());
    database.write_in_turn([&] { work(std::ranges::subrange(first, end)); });
    first = end;
  }
}

void put_edit(Database& database, std::int64_t id, std::string_view bytes, Time now) {
  database.query("INSERT INTO edits VALUES (?1,?2,?3) ON CONFLICT (letter_id) DO UPDATE SET bytes = ?2, edited_at = ?3")
      .bind(id, Bytes{bytes}, now)
      .run();
}

void delete_letters(Database& database, std::int64_t block, Bits bits) {
  database.query("DELETE FROM resolved_letters WHERE block = ?1 AND bits & ~?2 = 0").bind(block, bits).run();
  database.query("UPDATE resolved_letters SET bits = bits & ~?2 WHERE block = ?1 AND bits & ?2 != 0")
      .bind(block, bits)
      .run();
  FailureWriter writer(database);
  while (bits != 0) {
    const std::int64_t first = first_id(block, bits);
    const std::int64_t last = first + std::countr_one(bits >> std::countr_zero(bits)) - 1;
    writer.remove_rows("dead_letters", first, last);
    database.query("DELETE FROM edits WHERE letter_id BETWEEN ? AND ?").bind(first, last).run();
    bits &= bits_after(block, last);
  }
}

bool is_known(Database& database, const ImportedLetter& letter) {
  return database
      .integer(
          "SELECT 1 FROM dead_letters WHERE id = ? AND first_seen_at = ? AND position = ? UNION ALL "
          "SELECT 1 FROM imports WHERE dated = ? AND identity = ?",
          letter.exported_id, letter.failed.first_seen_at, letter.failed.position, letter.dated, letter.identity)
      .has_value();
}

}  // namespace

std::int64_t discard_letters(Database& database, const LetterSet& letters, Time now) {
  std::int64_t count = 0;
  in_turns(
      database, letters, blocks_per_discard, [] { return true; },
      [&](const auto& part) {
        LetterIndex index(database);
        std::vector<Slice> discarded;
        for (const auto& [block, bits] : part) {
          for (const Slice& slice : index.resolve(block, bits & ~replaying_in(database, block), "discarded", now)) {
            discarded.push_back(slice);
            count += count_of(slice.bits);
          }
        }
        index.finish();
        move_in_ledger(database, discarded, &Ledger::dead, &Ledger::discarded);
      });
  return count;
}

std::int64_t edit_letters(Database& database, std::span<const Edit> edits, Time now) {
  std::int64_t count = 0;
  database.write_in_turn([&] {
    for (const auto& [id, bytes] : edits) {
      std::vector<Slice> open;
      find_open(database, block_of(id), bit_of(id) & ~replaying_in(database, block_of(id)), open);
      if (open.empty()) continue;
      bytes ? put_edit(database, id, *bytes, now)
            : database.query("DELETE FROM edits WHERE letter_id = ?").bind(id).run();
      ++count;
    }
  });
  return count;
}

Purged purge_letters(Database& database, const LetterSet& letters, Time resolved_before,
                     const std::function<bool()>& may_go_on) {
  Purged purged;
  in_turns(database, letters, blocks_per_purge, may_go_on, [&](const auto& part) {
    const auto done = [&](const char* sql) { return database.integer(sql).value_or(INT64_MAX); };
    const std::int64_t letters_done = done("SELECT min(letters_done) FROM forwards WHERE is_active = 1");
    const std::int64_t resolutions_done = done("SELECT min(resolutions_done) FROM forwards WHERE is_active = 1");
    for (const auto& [block, wanted] : part) {
      Bits due = 0;
      Bits forwarded = 0;
      Query row = database.query("SELECT id, bits FROM resolved_letters WHERE block = ? AND resolved_at < ?");
      for (row.bind(block, resolved_before); row.next();) {
        due |= row.bits(1) & wanted;
        if (row.integer(0) <= resolutions_done) forwarded |= row.bits(1) & ~bits_after(block, letters_done);
      }
      delete_letters(database, block, due & forwarded);
      purged.deleted += count_of(due & forwarded);
      purged.not_forwarded += count_of(due & ~forwarded);
    }
  });
  return purged;
}

LetterSet resolved_before(Database& database, Time time) {
  LetterSet letters;
  Query row = database.query("SELECT block, bits FROM resolved_letters WHERE resolved_at < ?");
  for (row.bind(time); row.next();) letters[row.integer(0)] |= row.bits(1);
  return letters;
}

std::int64_t import_letters(Database& database, std::span<const ImportedLetter> letters, Time now) {
  std::int64_t count = 0;
  database.write_in_turn([&] {
    FailureWriter writer(database);
    const std::int64_t last_id = last_letter_id(database);
    std::map<std::string_view, std::int64_t> by_partition;
    for (const ImportedLetter& letter : letters) {
      if (is_known(database, letter)) continue;
      database.query("INSERT INTO imports VALUES (?,?)").bind(letter.dated, letter.identity).run();
      writer.add_letter(letter.failed);
      ++by_partition[letter.failed.stream->partition];
      ++count;
      if (letter.edit) put_edit(database, last_id + count, *letter.edit, now);
    }
    writer.finish();
    for (const auto& [partition, added] : by_partition)
      add_to_ledger(database, std::string(partition), {.read = added, .dead = added});
  });
  return count;
}

}  // namespace bycatch::sql
