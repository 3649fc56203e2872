#include "store/sql/schema.hpp"

#include <bycatch/error.hpp>

#include <fmt/format.h>

namespace bycatch::sql {
namespace {

// Times are microseconds since 1970.
constexpr const char* tables = R"(
CREATE TABLE pipeline (store_id TEXT NOT NULL, name TEXT NOT NULL, epoch INTEGER NOT NULL, state TEXT NOT NULL,
  this_run TEXT NOT NULL, prepared TEXT, record_limit INTEGER);
CREATE TABLE partitions (name TEXT PRIMARY KEY, checkpoint BLOB,
  read INTEGER, split INTEGER, written INTEGER, filtered INTEGER, pending INTEGER, dead INTEGER, discarded INTEGER,
  CHECK (read + split = written + filtered + pending + dead + discarded)) WITHOUT ROWID;
CREATE TABLE sinks (name TEXT PRIMARY KEY, state BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE streams (id INTEGER PRIMARY KEY, partition TEXT, topic TEXT, context BLOB, number INTEGER);
CREATE TABLE causes (id INTEGER PRIMARY KEY, fingerprint TEXT, category TEXT, reason TEXT, trace TEXT, step TEXT,
  error_type TEXT, pattern TEXT, open_letters INTEGER NOT NULL DEFAULT 0, first_seen_at INTEGER, last_seen_at INTEGER);
CREATE TABLE blobs (id INTEGER PRIMARY KEY AUTOINCREMENT, size INTEGER, is_text INTEGER, users INTEGER);
CREATE TABLE blob_parts (id INTEGER PRIMARY KEY, blob_id INTEGER NOT NULL, text TEXT NOT NULL);
CREATE TABLE dead_letters (id INTEGER PRIMARY KEY AUTOINCREMENT, {failure}, first_cause_id INTEGER);
CREATE INDEX letters_that_hold ON dead_letters (id, order_key) WHERE order_key IS NOT NULL;
CREATE TABLE open_letters (block INTEGER, cause_id INTEGER, stream_id INTEGER, bits INTEGER NOT NULL,
  PRIMARY KEY (block, cause_id, stream_id)) WITHOUT ROWID;
CREATE INDEX open_by_cause ON open_letters (cause_id, block);
CREATE TABLE resolved_letters (id INTEGER PRIMARY KEY AUTOINCREMENT, block INTEGER NOT NULL, cause_id INTEGER NOT NULL,
  stream_id INTEGER NOT NULL, bits INTEGER NOT NULL, resolved_at INTEGER NOT NULL, resolution TEXT NOT NULL);
CREATE INDEX resolved_by_block ON resolved_letters (block);
CREATE TABLE arrivals (minute INTEGER, cause_id INTEGER, letters INTEGER NOT NULL, PRIMARY KEY (minute, cause_id))
  WITHOUT ROWID;
CREATE TABLE edits (letter_id INTEGER PRIMARY KEY, bytes BLOB NOT NULL, edited_at INTEGER NOT NULL);
CREATE TABLE replays (id INTEGER PRIMARY KEY AUTOINCREMENT, selection TEXT NOT NULL, gap INTEGER NOT NULL,
  too_large INTEGER NOT NULL, is_cancelled INTEGER NOT NULL DEFAULT 0);
CREATE TABLE replay_letters (replay_id INTEGER, block INTEGER, chosen INTEGER NOT NULL, queued INTEGER NOT NULL,
  unsettled INTEGER NOT NULL, fixed INTEGER NOT NULL, PRIMARY KEY (replay_id, block)) WITHOUT ROWID;
CREATE INDEX unsettled_by_block ON replay_letters (block) WHERE unsettled != 0;
CREATE TABLE imports (dated INTEGER, identity INTEGER, PRIMARY KEY (dated, identity)) WITHOUT ROWID;
CREATE TABLE deliveries (position INTEGER, hash INTEGER, failed_at INTEGER NOT NULL, PRIMARY KEY (position, hash))
  WITHOUT ROWID;
CREATE INDEX deliveries_by_age ON deliveries (failed_at);
CREATE TABLE redactions (field TEXT, spelling TEXT, PRIMARY KEY (field, spelling)) WITHOUT ROWID;
CREATE TABLE forwards (name TEXT PRIMARY KEY, is_active INTEGER NOT NULL, letters_done INTEGER NOT NULL DEFAULT 0,
  resolutions_done INTEGER NOT NULL DEFAULT 0, state TEXT, prepared TEXT) WITHOUT ROWID;
CREATE TABLE pending (id INTEGER PRIMARY KEY AUTOINCREMENT, {failure}, due_at INTEGER, letter_id INTEGER,
  turn INTEGER, lane INTEGER NOT NULL);
CREATE INDEX pending_by_key ON pending (order_key, turn, path) WHERE lane = 3;
CREATE TABLE prepared_failures (id INTEGER PRIMARY KEY, {failure}, due_at INTEGER, letter_id INTEGER,
  turn INTEGER, lane INTEGER);
)";

constexpr const char* view = R"(SELECT
  l.id, (SELECT name FROM pipeline) AS pipeline_name, c.step, c.fingerprint AS "group", c.category, c.reason,
  c.error_type, {error_message}, {stack_trace}, s.topic AS source_topic, l.position, {key}, {headers}, {raw_message},
  {raw_base64}, {element}, l.retry_count, {first_seen_at}, {failed_at}, {resolved_at}, r.resolution, {edited_message},
  {edited_at}, s.number AS "partition"
FROM dead_letters l JOIN causes c ON c.id = l.cause_id JOIN streams s ON s.id = l.stream_id
LEFT JOIN resolved_letters r ON r.block = l.id / 64 AND (r.bits >> CAST(l.id % 64 AS INTEGER)) & 1 = 1
LEFT JOIN edits e ON e.letter_id = l.id)";

constexpr const char* failure_columns = R"(cause_id INTEGER, stream_id INTEGER, position INTEGER, message TEXT,
  raw_message TEXT, retry_count INTEGER, first_seen_at INTEGER, failed_at INTEGER, raw_base64 TEXT, blob_id INTEGER,
  element TEXT, path TEXT, key {}, headers TEXT, order_key INTEGER)";

}  // namespace

void check_format(const Database& database, std::int64_t version) {
  if (version == format_version) return;
  fatal("newer_state", fmt::format("{} has format {}, from a newer Bycatch; this one reads format {}", database.name(),
                                   version, format_version));
}

std::string common_tables(std::string_view key_type) {
  return fmt::format(fmt::runtime(tables), fmt::arg("failure", fmt::format(fmt::runtime(failure_columns), key_type)));
}

std::string letter_view(const ViewDialect& dialect, const Masking& masking) {
  const auto sensitive = [&](std::string_view name, std::string_view stored) {
    return fmt::format("{} AS {}", masking ? masking(name) : std::string(stored), name);
  };
  const auto time = [&](std::string_view table, std::string_view column) {
    return fmt::format("{} AS {}", fmt::format(fmt::runtime(dialect.utc_text), fmt::format("{}.{}", table, column)),
                       column);
  };
  const auto or_blob = [&](std::string_view column, bool is_text) {
    return sensitive(
        column, fmt::format("coalesce(l.{}, (SELECT ({}) FROM blobs b WHERE b.id = l.blob_id AND b.is_text = {:d}))",
                            column, fmt::format(fmt::runtime(dialect.joined_blob), "b.id"), is_text));
  };
  return fmt::format(
      fmt::runtime(view), fmt::arg("error_message", sensitive("error_message", "l.message")),
      fmt::arg("stack_trace", sensitive("stack_trace", "nullif(c.trace, '')")),
      fmt::arg("key", sensitive("key", "l.key")), fmt::arg("headers", sensitive("headers", "l.headers")),
      fmt::arg("raw_message", or_blob("raw_message", true)), fmt::arg("raw_base64", or_blob("raw_base64", false)),
      fmt::arg("element", sensitive("element", "l.element")),
      fmt::arg("edited_message", sensitive("edited_message", fmt::format(fmt::runtime(dialect.as_text), "e.bytes"))),
      fmt::arg("first_seen_at", time("l", "first_seen_at")), fmt::arg("failed_at", time("l", "failed_at")),
      fmt::arg("resolved_at", time("r", "resolved_at")), fmt::arg("edited_at", time("e", "edited_at")));
}

}  // namespace bycatch::sql
