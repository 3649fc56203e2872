#include "store/sql/letter_reading.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bycatch::sql {
namespace {

/// A first page reads one window of the index, and a long scan seeks once in each.
constexpr std::int64_t window_blocks = 32;
constexpr int after_failure = FailureReader::column_count;
constexpr std::string_view in_bits = "l.id BETWEEN ?1 AND ?2 AND (?3 >> CAST(l.id % 64 AS INTEGER)) & 1 = 1";

Query& bind_bits(Query& query, std::int64_t block, Bits bits) {
  return query.bind(first_id(block, bits), last_id(block, bits), bits);
}

class Scan {
 public:
  Scan(Database& database, const Scope& scope)
      : database_(database),
        scope_(scope),
        takes_open_(scope.letters != Scope::Letters::resolved),
        takes_resolved_(!takes_open_ ||
                        (scope.letters == Scope::Letters::as_selected && scope.selection.with_resolved)) {
    const Selection& selection = scope.selection;
    if (selection.group || selection.step || selection.category) causes_ = causes_of(database, selection);
    for (const std::int64_t id : selection.ids) insert(ids_, std::max<std::int64_t>(id, 0));
  }

  void run(const std::function<bool(std::int64_t, Bits)>& take) {
    std::int64_t left = scope_.selection.limit.value_or(INT64_MAX);
    for (auto start = next_block(block_of(scope_.after_id)); start; start = next_block(*start + window_blocks)) {
      for (const auto& [block, found] : window_at(*start)) {
        const Bits bits = first_bits(narrow(block, found), left);
        left -= count_of(bits);
        if ((bits != 0 && !take(block, bits)) || left == 0) return;
      }
    }
  }

 private:
  /// No block from `from` up to the one returned holds a match.
  std::optional<std::int64_t> next_block(std::int64_t from) {
    if (!ids_.empty()) {
      const auto next = ids_.lower_bound(from);
      return next != ids_.end() ? std::optional(next->first) : std::nullopt;
    }
    std::int64_t next = INT64_MAX;
    const auto consider = [&](std::optional<std::int64_t> block) { next = std::min(next, block.value_or(INT64_MAX)); };
    // The resolved letters go last, since one that is being resolved moves there.
    if (takes_open_ && !causes_)
      consider(database_.integer("SELECT min(block) FROM open_letters WHERE block >= ?", from));
    for (const std::int64_t cause : takes_open_&& causes_ ? std::span(*causes_) : std::span<std::int64_t>()) {
      consider(database_.integer("SELECT min(block) FROM open_letters WHERE cause_id = ? AND block >= ?", cause, from));
      if (next == from) break;
    }
    if (takes_resolved_) consider(database_.integer("SELECT min(block) FROM resolved_letters WHERE block >= ?", from));
    return next != INT64_MAX ? std::optional(next) : std::nullopt;
  }

  LetterSet window_at(std::int64_t start) {
    LetterSet found;
    Query row = database_.query(
        "SELECT block, cause_id, bits FROM open_letters WHERE ?3 = 1 AND block >= ?1 AND block < ?2 UNION ALL "
        "SELECT block, cause_id, bits FROM resolved_letters WHERE ?4 = 1 AND block >= ?1 AND block < ?2");
    row.bind(start, start + window_blocks, std::int64_t{takes_open_ ? 1 : 0}, std::int64_t{takes_resolved_ ? 1 : 0});
    while (row.next()) {
      if (!causes_ || std::ranges::binary_search(*causes_, row.integer(1))) found[row.integer(0)] |= row.bits(2);
    }
    return found;
  }

  Bits narrow(std::int64_t block, Bits bits) {
    bits &= bits_after(block, scope_.after_id);
    if (!ids_.empty()) bits &= bits_in(ids_, block);
    if (scope_.letters == Scope::Letters::at_rest) bits &= ~replaying_in(database_, block);
    if (scope_.letters == Scope::Letters::replaying) bits &= replaying_in(database_, block);
    if (bits == 0 || !scope_.selection.since) return bits;
    static const std::string sql = fmt::format("SELECT id FROM dead_letters l WHERE {} AND failed_at >= ?4", in_bits);
    Query row = database_.query(sql);
    Bits recent = 0;
    for (bind_bits(row, block, bits).bind(scope_.selection.since); row.next();) recent |= bit_of(row.integer(0));
    return recent;
  }

  Database& database_;
  const Scope& scope_;
  bool takes_open_;
  bool takes_resolved_;
  std::optional<std::vector<std::int64_t>> causes_;
  LetterSet ids_;
};

}  // namespace

std::vector<std::int64_t> causes_of(Database& database, const Selection& selection) {
  const std::string group = selection.group.value_or("");
  Query row = database.query(
      "SELECT id FROM causes WHERE fingerprint BETWEEN ?1 AND ?1 || '~' AND (?2 IS NULL OR step = ?2) AND "
      "(?3 IS NULL OR category = ?3)");
  std::vector<std::int64_t> ids;
  for (row.bind(group, selection.step, selection.category); row.next();) ids.push_back(row.integer(0));
  std::ranges::sort(ids);
  return ids;
}

void scan_letters(Database& database, const Scope& scope, const std::function<bool(std::int64_t, Bits)>& take) {
  Scan(database, scope).run(take);
}

LetterSet select_letters(Database& database, const Scope& scope) {
  LetterSet set;
  scan_letters(database, scope, [&](std::int64_t block, Bits bits) {
    set.emplace_hint(set.end(), block, bits);
    return true;
  });
  return set;
}

void read_letters(Database& database, const Scope& scope, const TakeLetter& take) {
  FailureReader reader(database);
  scan_letters(database, scope,
               [&](std::int64_t block, Bits bits) { return read_block(database, reader, block, bits, take); });
}

bool read_block(Database& database, FailureReader& reader, std::int64_t block, Bits bits, const TakeLetter& take) {
  struct Resolved {
    Bits bits;
    Time at;
    std::string how;
  };
  std::vector<Resolved> resolutions;
  Query resolved = database.query("SELECT bits, resolved_at, resolution FROM resolved_letters WHERE block = ?");
  for (resolved.bind(block); resolved.next();)
    resolutions.push_back({resolved.bits(0), resolved.time(1), resolved.text(2)});

  static const std::string sql = fmt::format(
      "SELECT {}, id, bytes, edited_at FROM dead_letters l LEFT JOIN edits ON letter_id = id WHERE {} ORDER BY id",
      FailureReader::columns, in_bits);
  Query row = database.query(sql);
  for (bind_bits(row, block, bits); row.next();) {
    Letter letter{.id = row.integer(after_failure),
                  .failed = reader.read(row),
                  .edit = row.optional_text(after_failure + 1),
                  .edited_at = row.optional_time(after_failure + 2)};
    for (const Resolved& each : resolutions) {
      if ((each.bits & bit_of(letter.id)) == 0) continue;
      letter.resolved_at = each.at;
      letter.resolution = each.how;
    }
    if (!take(letter)) return false;
  }
  return true;
}

bool read_for_replay(Database& database, FailureReader& reader, std::int64_t block, Bits bits,
                     const std::function<bool(detail::Failed&&)>& take) {
  // `FailureReader::columns`, without what only the last failure needed.
  static const std::string sql = fmt::format(
      "SELECT cause_id, stream_id, position, NULL, raw_message, -1, first_seen_at, failed_at, raw_base64, blob_id, "
      "NULL, path, key, headers, NULL, id, bytes FROM dead_letters l LEFT JOIN edits ON letter_id = id WHERE {} "
      "ORDER BY id",
      in_bits);
  Query row = database.query(sql);
  for (bind_bits(row, block, bits); row.next();) {
    detail::Failed pending = reader.read(row);
    pending.edit_rare().letter_id = row.integer(after_failure);
    if (!row.is_null(after_failure + 1)) replace_record(pending, row.text(after_failure + 1));
    if (!take(std::move(pending))) return false;
  }
  return true;
}

}  // namespace bycatch::sql
