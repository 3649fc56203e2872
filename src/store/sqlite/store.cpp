#include "store/sqlite/store.hpp"

#include "store/sqlite/encoding.hpp"
#include "store/sqlite/failure_rows.hpp"
#include "store/sqlite/schema.hpp"

#include <fmt/format.h>

#include <unordered_set>

namespace bycatch::sqlite {
namespace {

constexpr int after_failure = FailureReader::column_count;

/// For `dead_letters`. It takes the parameters of `bind_filter`.
std::string condition_of(const Selection& filter) {
  return fmt::format(
      "{} (?1 OR resolved_at IS NULL) AND (?2 IS NULL OR failed_at >= ?2) AND (coalesce(?3, ?4, ?5) IS NULL OR "
      "+cause_id IN ("
      "SELECT id FROM causes WHERE (?3 IS NULL OR instr(fingerprint, ?3) = 1) AND (?4 IS NULL OR step = ?4) "
      "AND (?5 IS NULL OR category = ?5)))",
      filter.ids.empty() ? "" : fmt::format("id IN ({}) AND", fmt::join(filter.ids, ",")));
}

Query& bind_filter(Query& query, const Selection& filter) {
  return query.bind(std::int64_t{filter.with_resolved ? 1 : 0}, filter.since, filter.group, filter.step,
                    filter.category, filter.limit.value_or(-1));
}

}  // namespace

SqliteStore::SqliteStore(const std::string& path) : database_(path) {
  // Until the file is known to be ours and sound, it is left exactly as it is.
  database_.allow_checkpoint_on_close(false);
}

std::unique_ptr<SqliteStore> SqliteStore::open_to_write(const std::string& path, std::string_view name, Clock& clock) {
  std::unique_ptr<SqliteStore> store(new SqliteStore(path));
  store->clock_ = &clock;
  const bool exists = has_schema(store->database_);
  store->database_.execute(
      "PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF; PRAGMA journal_size_limit = 67108864");
  if (!exists) create_schema(store->database_, name);
  store->check_owner(name);
  store->database_.allow_checkpoint_on_close(true);
  return store;
}

std::unique_ptr<SqliteStore> SqliteStore::open_to_read(const std::string& path) {
  std::unique_ptr<SqliteStore> store(new SqliteStore(path));
  if (!has_schema(store->database_)) return nullptr;
  store->database_.execute("PRAGMA query_only = ON");
  return store;
}

void SqliteStore::check_owner(std::string_view name) {
  if (const std::string owner = status(0).name; owner != name) {
    fatal(usage_error, fmt::format("{} holds the state of the pipeline `{}`; give `{}` a folder of its own",
                                   database_.path(), owner, name));
  }
}

Snapshot SqliteStore::load() {
  Snapshot snapshot;
  database_.transaction("BEGIN", [&] {
    snapshot.ledger = total_ledger();
    for (Query row = database_.query("SELECT store_id, epoch, this_run FROM pipeline"); row.next();) {
      snapshot.epoch = {row.text(0), row.integer(1)};
      snapshot.this_run = decode_ledger(row.view(2));
    }
    for (Query row = database_.query("SELECT name, checkpoint FROM partitions WHERE checkpoint IS NOT NULL");
         row.next();) {
      snapshot.checkpoints[row.text(0)] = row.view(1);
    }
    for (Query row = database_.query("SELECT name, state FROM sinks"); row.next();)
      snapshot.sink_states[row.text(0)] = row.view(1);
  });
  return snapshot;
}

Ledger SqliteStore::total_ledger() {
  Query row = database_.query(
      "SELECT sum(read), sum(split), sum(written), sum(filtered), sum(pending), sum(dead), sum(discarded) FROM "
      "partitions");
  row.next();
  Ledger ledger;
  int column = 0;
  Ledger::for_each_count([&](const char*, auto count) { ledger.*count = row.integer(column++); });
  return ledger;
}

void SqliteStore::commit(Epoch& epoch) {
  database_.write([&] {
    FailureWriter writer(database_);
    store_failures(epoch, writer);
    clear_prepared(writer);
    writer.finish();
    for (const auto& [partition, gain] : epoch.ledgers) add_to_ledger(partition, gain);
    for (const auto& [partition, checkpoint] : epoch.checkpoints) {
      database_.query("UPDATE partitions SET checkpoint = ? WHERE name = ?").bind(Bytes{checkpoint}, partition).run();
    }
    for (const auto& [sink, state] : epoch.sink_states) {
      database_.query("INSERT OR REPLACE INTO sinks VALUES (?,?)").bind(sink, Bytes{state}).run();
    }
    database_.query("UPDATE pipeline SET epoch = ?, state = ?, this_run = ?")
        .bind(epoch.number, name_of(epoch.state), ledger_json(epoch.this_run))
        .run();
  });
}

void SqliteStore::add_to_ledger(const std::string& partition, const Ledger& gain) {
  Query query = database_.query(
      "INSERT INTO partitions VALUES (?1, NULL, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE SET read = read + "
      "?2, "
      "split = split + ?3, written = written + ?4, filtered = filtered + ?5, pending = pending + ?6, dead = dead + ?7, "
      "discarded = discarded + ?8");
  query.bind(partition);
  Ledger::for_each_count([&](const char*, auto count) { query.bind(gain.*count); });
  query.run();
}

void SqliteStore::store_failures(const Epoch& epoch, FailureWriter& writer) {
  std::unordered_set<std::int64_t> replayed;
  for (const Epoch::Retried& retried : epoch.retried) {
    if (retried.letter_id != 0) replayed.insert(retried.letter_id);
  }
  for (const auto& failures : epoch.failures) {
    for (const detail::Failed& failed : failures) {
      // If a replayed record fails in several children, the first of them stays that letter.
      const std::int64_t letter = failed.rare().letter_id;
      const bool keeps_letter = letter != 0 && replayed.erase(letter) != 0;
      if (const auto due_at = failed.rare().due_at) {
        writer.add_waiting("pending", failed, takeable(lane_of(failed), *due_at), keeps_letter ? letter : 0);
      } else if (keeps_letter) {
        writer.update_letter(letter, failed);
      } else {
        writer.add_letter(failed);
      }
    }
  }
  for (const std::int64_t letter : replayed) writer.resolve_letter(letter, "reprocessed", clock_->now());
  for (const Epoch::Retried& retried : epoch.retried)
    writer.remove_waiting("pending", retried.pending_id, retried.pending_id);
}

void SqliteStore::prepare(const Epoch& epoch) {
  database_.write([&] {
    FailureWriter writer(database_);
    for (const auto& failures : epoch.failures) {
      for (const detail::Failed& failed : failures)
        writer.add_waiting("prepared_failures", failed, failed.rare().due_at, failed.rare().letter_id);
    }
    database_.query("UPDATE pipeline SET prepared = ?").bind(encode_epoch(epoch)).run();
  });
}

std::optional<Epoch> SqliteStore::prepared() {
  Query stored = database_.query("SELECT prepared FROM pipeline WHERE prepared IS NOT NULL");
  if (!stored.next()) return std::nullopt;
  Epoch epoch = decode_epoch(stored.view(0));
  epoch.failures.emplace_back();
  FailureReader reader(database_);
  for (Query row = database_.query(fmt::format("SELECT {}, {} FROM prepared_failures ORDER BY id",
                                               FailureReader::columns, FailureReader::waiting_columns));
       row.next();) {
    epoch.failures[0].push_back(reader.read_waiting(row));
  }
  return epoch;
}

void SqliteStore::abandon_prepared() {
  database_.write([&] {
    FailureWriter writer(database_);
    clear_prepared(writer);
  });
}

void SqliteStore::clear_prepared(FailureWriter& writer) {
  if (database_.integer("SELECT prepared IS NOT NULL FROM pipeline") != 1) return;
  writer.remove_waiting("prepared_failures", 0, INT64_MAX);
  database_.query("UPDATE pipeline SET prepared = NULL").run();
}

Status SqliteStore::status(std::int64_t max_groups) {
  Status status;
  database_.transaction("BEGIN", [&] {
    Query row = database_.query("SELECT name, state, this_run FROM pipeline");
    if (!row.next()) fatal("damaged_state", fmt::format("the state in {} is damaged", database_.path()));
    status = {row.text(0), decode_name(row.view(1), RunState::failed), total_ledger(), decode_ledger(row.view(2))};
    if (max_groups == 0) return;
    FailureReader reader(database_);
    Query group = database_.query(
        "SELECT min(id), sum(open_letters) AS n FROM causes GROUP BY fingerprint HAVING n > 0 ORDER BY n DESC, 1 LIMIT "
        "?");
    for (group.bind(max_groups); group.next();)
      status.groups.push_back({reader.cause(group.integer(0)), group.integer(1)});
  });
  return status;
}

void SqliteStore::for_each_letter(const Selection& filter, const std::function<void(const Letter&)>& take) {
  FailureReader reader(database_);
  Query row = database_.query(
      fmt::format("SELECT {}, id, resolved_at, resolution FROM dead_letters WHERE {} ORDER BY id LIMIT ?6",
                  FailureReader::columns, condition_of(filter)));
  for (bind_filter(row, filter); row.next();) {
    take({row.integer(after_failure), reader.read(row),
          row.is_null(after_failure + 1) ? std::nullopt : std::optional(row.time(after_failure + 1)),
          row.optional_text(after_failure + 2)});
  }
}

std::int64_t SqliteStore::requeue(const Selection& filter, std::size_t max_bytes) {
  std::int64_t moved = 0;
  database_.write([&] {
    const std::int64_t last_id = database_.integer("SELECT max(id) FROM pending").value_or(0);
    Query insert = database_.query(
        fmt::format("INSERT INTO pending ({0}, due_at, letter_id, lane) SELECT {0}, ?7, id, 2 FROM dead_letters "
                    "WHERE {1} AND resolved_at IS NULL "
                    "AND id NOT IN (SELECT letter_id FROM pending WHERE letter_id IS NOT NULL) "
                    "AND coalesce(length(CAST(raw_message AS BLOB)), length(rtrim(raw_base64, '=')) * "
                    "3 / 4, (SELECT size FROM blobs b WHERE b.id = blob_id)) <= ?8 "
                    "ORDER BY id LIMIT ?6",
                    FailureReader::columns, condition_of(filter)));
    bind_filter(insert, filter).bind(clock_->now(), static_cast<std::int64_t>(max_bytes)).run();
    // A replay gets all its attempts anew.
    database_.query("UPDATE pending SET retry_count = -1, order_key = NULL WHERE id > ?").bind(last_id).run();
    database_
        .query(
            "UPDATE blobs SET users = users + n FROM (SELECT blob_id, count(*) AS n FROM pending WHERE id > ? GROUP BY "
            "1) WHERE blobs.id = blob_id")
        .bind(last_id)
        .run();
    Query counts = database_.query(
        "SELECT partition, count(*) FROM pending p JOIN streams s ON s.id = stream_id WHERE p.id > ? GROUP BY 1");
    for (counts.bind(last_id); counts.next(); moved += counts.integer(1)) {
      add_to_ledger(counts.text(0), {.pending = counts.integer(1), .dead = -counts.integer(1)});
    }
  });
  return moved;
}

}  // namespace bycatch::sqlite
