#include "store/sql/audit.hpp"

#include "core/text.hpp"
#include "store/letter_set.hpp"
#include "store/sql/failure_rows.hpp"

#include <bycatch/ledger.hpp>

#include <fmt/format.h>

#include <array>

namespace bycatch::sql {
namespace {

class StoreAudit {
 public:
  StoreAudit(Database& database, Findings& findings) : database_(database), findings_(findings) {}

  void run() {
    for (Query row = database_.query("SELECT id, partition FROM streams"); row.next();)
      partition_of_[row.integer(0)] = row.text(1);
    read_replays();
    read_indexes();
    check_letters();
    check_causes();
    read_pending();
    for (const char* table : {"dead_letters", "pending", "prepared_failures"}) check_references(table);
    check_blobs();
    check_ledger();
  }

 private:
  void report(const char* type, std::string message) {
    findings_.push_back({.type = type, .message = std::move(message)});
  }

  void report_letters(const char* type, const LetterSet& letters, std::string_view what) {
    for (const auto& [block, bits] : letters) {
      if (bits == 0) continue;
      return report(type, fmt::format("{}: {}; the first has the id {}", what,
                                      count_text(count_of(letters), "dead letter"), first_id(block, bits)));
    }
  }

  void read_replays() {
    for (Query row = database_.query("SELECT block, unsettled, queued FROM replay_letters WHERE unsettled != 0");
         row.next();) {
      replaying_[row.integer(0)] |= row.bits(1);
      queued_[row.integer(0)] |= row.bits(2);
    }
  }

  void read_indexes() {
    LetterSet doubled;
    const auto note_listed = [&](std::int64_t block, Bits bits) {
      if (const Bits again = listed_[block] & bits) doubled[block] |= again;
      listed_[block] |= bits;
    };
    LetterSet not_open = replaying_;
    for (Query row = database_.query("SELECT block, bits, stream_id, cause_id FROM open_letters"); row.next();) {
      const std::int64_t block = row.integer(0);
      note_listed(block, row.bits(1));
      not_open[block] &= ~row.bits(1);
      Ledger& found = found_[partition_of_[row.integer(2)]];
      found.dead += count_of(row.bits(1) & ~bits_in(replaying_, block));
      found.pending += count_of(row.bits(1) & bits_in(queued_, block));
      open_by_cause_[row.integer(3)] += count_of(row.bits(1));
    }
    for (Query row = database_.query("SELECT block, bits, stream_id, resolution FROM resolved_letters"); row.next();) {
      note_listed(row.integer(0), row.bits(1));
      if (row.view(3) == "discarded") found_[partition_of_[row.integer(2)]].discarded += count_of(row.bits(1));
    }
    report_letters("letter_index", doubled, "listed twice as open or resolved");
    report_letters("letter_index", not_open, "being replayed, but not open");
  }

  void check_letters() {
    LetterSet missing = listed_;
    LetterSet unlisted;
    for (std::int64_t last = 0, before = -1; std::exchange(before, last) != last;) {
      Query row = database_.query("SELECT id FROM dead_letters WHERE id > ? ORDER BY id LIMIT 65536");
      for (row.bind(last); row.next();) {
        last = row.integer(0);
        if ((bits_in(listed_, block_of(last)) & bit_of(last)) == 0) insert(unlisted, last);
        missing[block_of(last)] &= ~bit_of(last);
      }
    }
    report_letters("letter_missing", missing, "listed, but no longer stored");
    report_letters("letter_index", unlisted, "stored, but neither open nor resolved");
  }

  void check_causes() {
    for (Query row = database_.query("SELECT id, open_letters, fingerprint FROM causes ORDER BY id"); row.next();) {
      if (const std::int64_t open = open_by_cause_[row.integer(0)]; open != row.integer(1)) {
        report("group_count", fmt::format("the group {} counts {}, but has {}", printable(row.view(2)),
                                          count_text(row.integer(1), "open letter"), open));
      }
    }
  }

  void read_pending() {
    for (Query row = database_.query("SELECT stream_id, count(*) FROM pending GROUP BY stream_id"); row.next();)
      found_[partition_of_[row.integer(0)]].pending += row.integer(1);
    LetterSet stranded;
    for (const auto& [block, bits] : replaying_) stranded[block] = bits & ~bits_in(queued_, block);
    for (Query row = database_.query("SELECT letter_id FROM pending WHERE letter_id > 0"); row.next();)
      stranded[block_of(row.integer(0))] ^= bit_of(row.integer(0));
    report_letters("letter_index", stranded, "a replay and the pending records disagree on whether they wait");
  }

  void check_references(const char* table) {
    constexpr std::array<std::pair<const char*, const char*>, 3> lacks = {{
        {"cause", "NOT EXISTS (SELECT 1 FROM causes c WHERE c.id = f.cause_id)"},
        {"source", "NOT EXISTS (SELECT 1 FROM streams s WHERE s.id = f.stream_id)"},
        {"bytes",
         "raw_message IS NULL AND raw_base64 IS NULL AND NOT EXISTS (SELECT 1 FROM blobs b WHERE b.id = f.blob_id)"},
    }};
    for (const auto& [what, condition] : lacks) {
      Query row = database_.query(fmt::format("SELECT count(*), min(f.id) FROM {} f WHERE {}", table, condition));
      if (!row.next() || row.integer(0) == 0) continue;
      report("record_incomplete", fmt::format("`{}` has {} with no {}; the first has the id {}", table,
                                              count_text(row.integer(0), "row"), what, row.integer(1)));
    }
  }

  void check_blobs() {
    std::map<std::int64_t, std::int64_t> users;
    for (Query row = database_.query("SELECT blob_id FROM dead_letters WHERE blob_id IS NOT NULL UNION ALL "
                                     "SELECT blob_id FROM pending WHERE blob_id IS NOT NULL UNION ALL "
                                     "SELECT blob_id FROM prepared_failures WHERE blob_id IS NOT NULL");
         row.next();) {
      ++users[row.integer(0)];
    }
    for (Query row = database_.query("SELECT id, size, is_text, users FROM blobs ORDER BY id"); row.next();) {
      const std::int64_t id = row.integer(0);
      if (const std::int64_t size = stored_size(id, row.integer(2) != 0); size != row.integer(1)) {
        report("record_incomplete", fmt::format("blob {} has {} of its {} bytes", id, size, row.integer(1)));
      } else if (users[id] != row.integer(3)) {
        report("blob_count", fmt::format("blob {} counts {} users, but has {}", id, row.integer(3), users[id]));
      }
    }
  }

  std::int64_t stored_size(std::int64_t blob, bool is_text) {
    std::int64_t size = 0;
    read_blob_parts(database_, blob, [&](std::string_view part) {
      size += is_text ? std::ssize(part) : std::ssize(base64_decode(part).value_or(""));
    });
    return size;
  }

  void check_ledger() {
    std::map<std::string, Ledger> booked;
    for (const auto& [partition, found] : found_) booked[partition] = {};
    for (Query row =
             database_.query("SELECT name, read, split, written, filtered, pending, dead, discarded FROM partitions");
         row.next();) {
      int column = 0;
      Ledger::for_each_count([&](const char*, auto count) { booked[row.text(0)].*count = row.integer(++column); });
    }
    for (const auto& [partition, ledger] : booked) {
      const std::string name = printable(partition);
      const Ledger& found = found_[partition];
      const auto differs = [&](const char* what, std::int64_t Ledger::* count) {
        report("ledger_count", fmt::format("the ledger of {} counts {} as {}, but the store holds {}", name,
                                           ledger.*count, what, found.*count));
      };
      if (!ledger.balances()) report("ledger_balance", fmt::format("the ledger of {} does not balance", name));
      if (ledger.dead != found.dead) differs("dead", &Ledger::dead);
      if (ledger.pending != found.pending) differs("pending", &Ledger::pending);
      // A purge deletes discarded letters, which stay counted.
      if (ledger.discarded < found.discarded) differs("discarded", &Ledger::discarded);
    }
  }

  Database& database_;
  Findings& findings_;
  std::map<std::int64_t, std::string> partition_of_;  ///< By stream.
  std::map<std::string, Ledger> found_;               ///< By partition: the counts that the rows bear out.
  std::map<std::int64_t, std::int64_t> open_by_cause_;
  LetterSet listed_;  ///< Open or resolved.
  LetterSet replaying_;
  LetterSet queued_;
};

}  // namespace

void audit_store(Database& database, Findings& findings) {
  database.read([&] { StoreAudit(database, findings).run(); });
}

}  // namespace bycatch::sql
