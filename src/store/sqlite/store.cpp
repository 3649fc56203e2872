#include "store/sqlite/store.hpp"

#include "store/sqlite/encoding.hpp"
#include "store/sqlite/failure_rows.hpp"
#include "store/sqlite/ledger_rows.hpp"
#include "store/sqlite/letter_reading.hpp"
#include "store/sqlite/replays.hpp"
#include "store/sqlite/schema.hpp"

#include <fmt/format.h>

namespace bycatch::sqlite {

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
    snapshot.ledger = total_ledger(database_);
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

void SqliteStore::commit(Epoch& epoch) {
  database_.write([&] {
    FailureWriter writer(database_);
    store_failures(epoch, writer);
    clear_prepared(writer);
    writer.finish();
    for (const auto& [partition, gain] : epoch.ledgers) add_to_ledger(database_, partition, gain);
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

void SqliteStore::store_failures(const Epoch& epoch, FailureWriter& writer) {
  ReplayVerdicts replayed;
  for (const Epoch::Retried& retried : epoch.retried) {
    if (retried.letter_id != 0) insert(replayed.ran, retried.letter_id);
  }
  replayed.fixed = replayed.ran;
  for (const auto& failures : epoch.failures) {
    for (const detail::Failed& failed : failures) {
      // If a replayed record fails in several children, the first of them stays that letter.
      const std::int64_t letter = failed.rare().letter_id;
      const bool keeps_letter = letter != 0 && (bits_in(replayed.fixed, block_of(letter)) & bit_of(letter)) != 0;
      if (keeps_letter) replayed.fixed[block_of(letter)] &= ~bit_of(letter);
      if (const auto due_at = failed.rare().due_at) {
        writer.add_waiting("pending", failed, takeable(lane_of(failed), *due_at), keeps_letter ? letter : 0);
        if (keeps_letter) insert(replayed.retrying, letter);
      } else if (keeps_letter) {
        writer.update_letter(letter, failed);
      } else {
        writer.add_letter(failed);
      }
    }
  }
  settle_replayed(database_, replayed, clock_->now());
  for (const Epoch::Retried& retried : epoch.retried) {
    if (retried.pending_id != 0) writer.remove_rows("pending", retried.pending_id, retried.pending_id);
  }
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
  writer.remove_rows("prepared_failures", 0, INT64_MAX);
  database_.query("UPDATE pipeline SET prepared = NULL").run();
}

Status SqliteStore::status(std::int64_t max_groups) {
  Status status;
  database_.transaction("BEGIN", [&] {
    Query row = database_.query("SELECT name, state, this_run FROM pipeline");
    if (!row.next()) fatal("damaged_state", fmt::format("the state in {} is damaged", database_.path()));
    status = {row.text(0), decode_name(row.view(1), RunState::failed), total_ledger(database_),
              decode_ledger(row.view(2))};
    if (max_groups == 0) return;
    FailureReader reader(database_);
    // A group has a cause for each category that its error ever had. One open poison letter makes it a poison group.
    Query group = database_.query(
        "SELECT coalesce(min(CASE WHEN category = 'poison' THEN id END), min(id)), sum(open_letters) FROM causes "
        "WHERE open_letters > 0 GROUP BY fingerprint ORDER BY 2 DESC, 1 LIMIT ?");
    for (group.bind(max_groups); group.next();)
      status.groups.push_back({reader.cause(group.integer(0)), group.integer(1)});
  });
  return status;
}

void SqliteStore::for_each_letter(const Selection& filter, const std::function<void(const Letter&)>& take) {
  read_letters(database_, {filter}, [&](Letter& letter) {
    take(letter);
    return true;
  });
}

std::int64_t SqliteStore::requeue(const Selection& filter, std::size_t max_bytes) {
  const std::int64_t replay =
      queue_replay(database_, select_letters(database_, {filter, Scope::Letters::at_rest}), {.max_bytes = max_bytes});
  return replay_progress(database_, replay).chosen;
}

}  // namespace bycatch::sqlite
