#include "store/sql/store.hpp"

#include "core/hash.hpp"
#include "store/sql/encoding.hpp"
#include "store/sql/failure_rows.hpp"
#include "store/sql/ledger_rows.hpp"
#include "store/sql/letter_reading.hpp"
#include "store/sql/replays.hpp"

#include <fmt/format.h>

namespace bycatch::sql {
namespace {

/// A day more than Pub/Sub can keep a message.
constexpr Duration longest_redelivery = std::chrono::days(32);

}  // namespace

void SqlStore::check_owner(std::string_view name) {
  if (const std::string owner = status(0).name; owner != name) {
    fatal(usage_error, fmt::format("{} holds the state of the pipeline `{}`; give `{}` a folder of its own",
                                   database_.name(), owner, name));
  }
}

Snapshot SqlStore::load() {
  Snapshot snapshot;
  database_.read([&] {
    snapshot.ledger = total_ledger(database_, share_.partitions);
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
    add_own_state(snapshot);
  });
  return snapshot;
}

void SqlStore::apply(Epoch& epoch) {
  FailureWriter writer(database_);
  store_failures(epoch, writer);
  writer.finish();
  epoch.recount(epoch.this_run);
  if (epoch.may_repeat && !epoch.failures.empty())
    database_.query("DELETE FROM deliveries WHERE failed_at < ?").bind(clock_->now() - longest_redelivery).run();
  for (const auto& [partition, gain] : epoch.ledgers) add_to_ledger(database_, partition, gain);
  for (const auto& [partition, checkpoint] : epoch.checkpoints) {
    database_.query("UPDATE partitions SET checkpoint = ? WHERE name = ?").bind(Bytes{checkpoint}, partition).run();
  }
  for (const auto& [sink, state] : epoch.sink_states) {
    database_.query("INSERT INTO sinks VALUES (?1,?2) ON CONFLICT (name) DO UPDATE SET state = ?2")
        .bind(sink, Bytes{state})
        .run();
  }
  // Copies count their epochs apart.
  database_.query("UPDATE pipeline SET epoch = CASE WHEN epoch > ?1 THEN epoch ELSE ?1 END, state = ?2, this_run = ?3")
      .bind(epoch.number, name_of(epoch.state), ledger_json(epoch.this_run))
      .run();
}

void SqlStore::store_failures(Epoch& epoch, FailureWriter& writer) {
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
      } else if (epoch.may_repeat && letter == 0 && !note_delivery(failed)) {
        ++epoch.repeats;
        --epoch.ledgers[failed.stream->partition].dead;
        ++epoch.ledgers[failed.stream->partition].filtered;
      } else {
        writer.add_letter(failed);
      }
    }
  }
  settle_replayed(database_, replayed, clock_->now());
  std::vector<std::int64_t> done;
  for (const Epoch::Retried& retried : epoch.retried) {
    if (retried.pending_id != 0) done.push_back(retried.pending_id);
  }
  writer.remove_pending(done);
}

bool SqlStore::note_delivery(const detail::Failed& letter) {
  const std::uint64_t hash = hash_of(record_bytes(letter), hash_of(letter.rare().path, hash_of(letter.stream->topic)));
  return database_
      .integer("INSERT INTO deliveries VALUES (?,?,?) ON CONFLICT DO NOTHING RETURNING 1", letter.position, hash,
               letter.failed_at)
      .has_value();
}

void SqlStore::add_prepared_failures(const Epoch& epoch) {
  FailureWriter writer(database_);
  for (const auto& failures : epoch.failures) {
    for (const detail::Failed& failed : failures)
      writer.add_waiting("prepared_failures", failed, failed.rare().due_at, failed.rare().letter_id);
  }
}

Epoch SqlStore::read_prepared(std::string_view encoded, std::int64_t first_failure, std::int64_t last_failure) {
  Epoch epoch = decode_epoch(encoded);
  epoch.failures.emplace_back();
  FailureReader reader(database_);
  Query row = database_.query(fmt::format("SELECT {}, {} FROM prepared_failures WHERE id BETWEEN ? AND ? ORDER BY id",
                                          FailureReader::columns, FailureReader::waiting_columns));
  for (row.bind(first_failure, last_failure); row.next();) epoch.failures[0].push_back(reader.read_waiting(row));
  return epoch;
}

void SqlStore::remove_prepared_failures(std::int64_t first, std::int64_t last) {
  FailureWriter(database_).remove_rows("prepared_failures", first, last);
}

std::int64_t SqlStore::last_undecided_letter() {
  std::int64_t last = 0;
  for (Query row = database_.query(select_prepared()); row.next();) {
    const Epoch epoch = decode_epoch(row.view(0));
    for (const Epoch::Retried& retried : epoch.retried) last = std::max(last, retried.letter_id);
  }
  return last;
}

Status SqlStore::status(std::int64_t max_groups) {
  Status status;
  database_.read([&] {
    Query row = database_.query("SELECT name, state, this_run FROM pipeline");
    if (!row.next()) fatal("damaged_state", fmt::format("the state in {} is damaged", database_.name()));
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

std::int64_t SqlStore::requeue(const Selection& filter, std::size_t max_bytes) {
  const std::int64_t replay =
      queue_replay(database_, select_letters(database_, {filter, Scope::Letters::at_rest}), {.max_bytes = max_bytes});
  return replay_progress(database_, replay).chosen;
}

}  // namespace bycatch::sql
