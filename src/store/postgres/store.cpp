#include "store/postgres/store.hpp"

#include "core/text.hpp"
#include "store/sql/encoding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>
#include <utility>

namespace bycatch::postgres {
namespace {

using sql::Query;

constexpr const char* void_displaced_writers = R"(
UPDATE writers w SET is_void = true FROM own_writer own WHERE w.id != own.id AND NOT w.is_void AND (
  own.is_sole OR w.is_sole OR w.copy_id = own.copy_id OR (w.leads AND own.leads) OR w.life NOT IN (SELECT life FROM living)
  OR w.id IN (SELECT writer FROM holdings JOIN own_holdings USING (partition))))";

bool leaves_pending(const Epoch& epoch) {
  return std::ranges::any_of(epoch.failures, [](const auto& failures) {
    return std::ranges::any_of(failures, [](const detail::Failed& failed) { return failed.rare().due_at.has_value(); });
  });
}

}  // namespace

std::unique_ptr<PostgresStore> PostgresStore::open_to_write(const std::string& url, std::string_view name, Copy copy,
                                                            Clock& clock) {
  std::unique_ptr<PostgresStore> store(new PostgresStore(url, name));
  store->copy_ = std::move(copy);
  store->use_clock(clock);
  create_schema(store->database_, name);
  store->check_owner(name);
  store->database_.guard_writes([own = store.get()] {
    if (!own->is_claiming_) own->check_not_void();
  });
  return store;
}

std::unique_ptr<PostgresStore> PostgresStore::open_to_read(const std::string& url, std::string_view name) {
  std::unique_ptr<PostgresStore> store(new PostgresStore(url, name));
  return has_schema(store->database_) ? std::move(store) : nullptr;
}

std::vector<std::string> PostgresStore::claim(const Assignment* assignment) {
  const bool is_sole = assignment == nullptr;
  database_.on_reconnect({});
  writer_.clear();
  is_claiming_ = true;
  const std::shared_ptr<void> ends(nullptr, [this](void*) { is_claiming_ = false; });
  if (is_sole) wait_for_sole_writer();
  std::string writer;
  database_.write([&] {
    // A sole writer beside a group is a command that replays, and will end.
    if (const auto label = rival(is_sole))
      fatal(is_sole ? "already_running" : setback_error, "this pipeline is already running, as " + printable(*label));
    writer = database_.connection().run("SELECT replace(gen_random_uuid()::text, '-', '')").view(0, 0);
    add_writer(writer, assignment);
    database_.query(void_displaced_writers).run();
    displaced_.clear();
    for (Query row = database_.query("SELECT id FROM writers WHERE is_void ORDER BY life"); row.next();)
      displaced_.push_back(row.text(0));
  });
  database_.on_reconnect(refuse_lost_session);
  writer_ = undecided_ = writer;
  narrow_to(is_sole ? Share() : Share{"own_pending", "own_partitions", assignment->leads});
  return displaced_;
}

/// The session of a writer that was killed lasts a moment longer.
void PostgresStore::wait_for_sole_writer() {
  for (int tries = 0; tries < 25 && rival(true); ++tries) std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

std::optional<std::string> PostgresStore::rival(bool is_sole) {
  Query row = database_.query(
      "SELECT label FROM writers JOIN living USING (life) WHERE NOT is_void AND copy_id != ? AND (is_sole OR ? = 1)");
  return row.bind(copy_.id, std::int64_t{is_sole ? 1 : 0}).next() ? std::optional(row.text(0)) : std::nullopt;
}

void PostgresStore::add_writer(const std::string& writer, const Assignment* assignment) {
  const bool is_sole = assignment == nullptr;
  const bool leads = is_sole || assignment->leads;
  database_.query("SELECT pg_advisory_unlock_all(), set_config('bycatch.writer', ?, false)").bind(writer).run();
  show_life(database_,
            database_
                .integer("INSERT INTO writers (id, copy_id, label, is_sole, leads) VALUES (?, ?, ?, ? = 1, ? = 1) "
                         "RETURNING life",
                         writer, copy_.id, copy_.label, std::int64_t{is_sole ? 1 : 0}, std::int64_t{leads ? 1 : 0})
                .value());
  database_.query("INSERT INTO copies (id, label) VALUES (?,?) ON CONFLICT DO NOTHING")
      .bind(copy_.id, copy_.label)
      .run();
  // That includes the partitions of a topic that the pipeline no longer reads.
  if (is_sole || (leads && assignment->is_whole))
    database_.query("INSERT INTO holdings SELECT ?, partition FROM assigned").bind(writer).run();
  if (is_sole) return;
  for (const std::string& partition : assignment->partitions) {
    database_.query("INSERT INTO holdings VALUES (?,?) ON CONFLICT DO NOTHING").bind(writer, partition).run();
    database_
        .query(
            "INSERT INTO assigned VALUES (?, 1) ON CONFLICT (partition) DO UPDATE SET generation = assigned.generation "
            "+ 1")
        .bind(partition)
        .run();
  }
}

void PostgresStore::release() {
  database_.query("DELETE FROM writers WHERE id = ? AND NOT is_void AND prepared IS NULL").bind(writer_).run();
}

void PostgresStore::check_not_void() {
  if (!database_.integer("SELECT 1 FROM writers WHERE id = ? AND NOT is_void", writer_))
    fatal(setback_error, "another copy has taken over some of this one's work");
}

void PostgresStore::add_own_state(Snapshot& snapshot) {
  if (writer_.empty()) return;
  snapshot.epoch.writer = writer_;
  snapshot.this_run = {};
  Query own = database_.query("SELECT this_run FROM copies WHERE id = ?");
  if (own.bind(copy_.id).next()) snapshot.this_run = sql::decode_ledger(own.view(0));
  // In a group, each copy has sinks of its own. A sole writer goes on from the last one, wherever that ran.
  if (database_.integer("SELECT is_sole FROM own_writer") != 1) snapshot.sink_states.clear();
  Query sink = database_.query("SELECT name, state FROM copy_sinks WHERE copy_id = ?");
  for (sink.bind(copy_.id); sink.next();) snapshot.sink_states[sink.text(0)] = sink.view(1);
}

void PostgresStore::add_up_this_run() {
  Ledger total;
  for (Query row = database_.query("SELECT this_run FROM copies"); row.next();)
    total += sql::decode_ledger(row.view(0));
  database_.query("UPDATE pipeline SET this_run = ?").bind(ledger_json(total)).run();
}

void PostgresStore::commit(Epoch& epoch) {
  const bool is_own = epoch.writer.empty() || epoch.writer == writer_;
  database_.write([&] {
    // Another copy may have settled it first.
    if (!is_own && !database_.integer("SELECT 1 FROM writers WHERE id = ? AND prepared IS NOT NULL", epoch.writer))
      return;
    apply_for(is_own ? writer_ : epoch.writer, epoch);
    if (!is_own) return;
    for (const std::string& writer : displaced_)
      database_.query("DELETE FROM writers WHERE id = ? AND prepared IS NULL").bind(writer).run();
  });
  if (is_own) displaced_.clear();
}

void PostgresStore::apply_for(const std::string& writer, Epoch& epoch) {
  const bool adds_pending = leaves_pending(epoch);
  const std::int64_t last_pending = adds_pending ? database_.integer("SELECT max(id) FROM pending").value_or(0) : 0;
  apply(epoch);
  clear_prepared(writer);
  // A replayed record that must wait stays with the leader, so no copy is given a row behind its back.
  if (adds_pending) {
    database_
        .query(
            "UPDATE pending SET is_leaders = true WHERE id > ? AND stream_id NOT IN "
            "(SELECT id FROM streams JOIN holdings USING (partition) WHERE writer = ?)")
        .bind(last_pending, writer)
        .run();
  }
  database_.query("UPDATE copies SET this_run = ? WHERE id = (SELECT copy_id FROM writers WHERE id = ?)")
      .bind(ledger_json(epoch.this_run), writer)
      .run();
  add_up_this_run();
  for (const auto& [sink, state] : epoch.sink_states) {
    database_
        .query(
            "INSERT INTO copy_sinks SELECT copy_id, ?2, ?3 FROM writers w WHERE id = ?1 AND (NOT is_sole OR EXISTS "
            "(SELECT FROM copy_sinks WHERE copy_id = w.copy_id)) ON CONFLICT (copy_id, name) DO UPDATE SET state = ?3")
        .bind(writer, sink, sql::Bytes{state})
        .run();
  }
}

void PostgresStore::prepare(const Epoch& epoch) {
  database_.write([&] {
    clear_prepared(writer_);
    // No other write comes between, so the rows are one range of ids.
    const std::int64_t before = database_.integer("SELECT max(id) FROM prepared_failures").value_or(0);
    add_prepared_failures(epoch);
    database_
        .query(
            "UPDATE writers SET prepared = ?1, first_failure = (SELECT min(id) FROM prepared_failures WHERE id > ?2), "
            "last_failure = (SELECT max(id) FROM prepared_failures WHERE id > ?2) WHERE id = ?3")
        .bind(sql::encode_epoch(epoch), before, writer_)
        .run();
  });
  undecided_ = writer_;
}

// That of any void writer, so one that a copy displaced before it was killed itself is not left out.
std::optional<Epoch> PostgresStore::prepared() {
  std::optional<Epoch> epoch;
  database_.read([&] {
    Query row = database_.query(
        "SELECT id, prepared, first_failure, last_failure FROM writers WHERE prepared IS NOT NULL AND "
        "(is_void OR id = ?) ORDER BY life LIMIT 1");
    if (!row.bind(writer_).next()) return;
    epoch = read_prepared(row.view(1), row.integer(2), row.integer(3));
    epoch->writer = undecided_ = row.text(0);
  });
  return epoch;
}

void PostgresStore::abandon_prepared() {
  database_.write([&] { clear_prepared(undecided_); });
}

void PostgresStore::clear_prepared(const std::string& writer) {
  Query row = database_.query("SELECT first_failure, last_failure FROM writers WHERE id = ? AND prepared IS NOT NULL");
  if (!row.bind(writer).next()) return;
  if (!row.is_null(0)) remove_prepared_failures(row.integer(0), row.integer(1));
  database_.query("UPDATE writers SET prepared = NULL WHERE id = ?").bind(writer).run();
}

// Whatever a command does that a run must hear of moves a count or a replay. A void writer with nothing to commit
// finds out here.
std::string PostgresStore::version() {
  check_not_void();
  Query row = database_.query(
      "SELECT concat_ws(' ', sum(pending), sum(dead), sum(discarded), (SELECT max(id) || ' ' || sum(is_cancelled) FROM "
      "replays)) FROM partitions");
  row.next();
  return row.text(0);
}

}  // namespace bycatch::postgres
