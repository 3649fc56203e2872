#include "store/sqlite/schema.hpp"

#include <bycatch/error.hpp>

#include <fmt/format.h>

namespace bycatch::sqlite {
namespace {

constexpr std::int64_t application_id = 0x42594354;  // BYCT

// Times are microseconds since 1970. docs/state.md explains the tables.
constexpr const char* tables = R"(
CREATE TABLE pipeline (store_id TEXT NOT NULL, name TEXT NOT NULL, epoch INTEGER NOT NULL, state TEXT NOT NULL,
  this_run TEXT NOT NULL, prepared TEXT);
CREATE TABLE notices (name TEXT PRIMARY KEY, text TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE requests (id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, argument BLOB, refusal TEXT,
  is_answered INTEGER NOT NULL DEFAULT 0);
CREATE TABLE partitions (name TEXT PRIMARY KEY, checkpoint BLOB,
  read INTEGER, split INTEGER, written INTEGER, filtered INTEGER, pending INTEGER, dead INTEGER, discarded INTEGER,
  CHECK (read + split = written + filtered + pending + dead + discarded)) WITHOUT ROWID;
CREATE TABLE sinks (name TEXT PRIMARY KEY, state BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE streams (id INTEGER PRIMARY KEY, partition TEXT, topic TEXT, context BLOB,
  UNIQUE (partition, topic, context));
CREATE TABLE causes (id INTEGER PRIMARY KEY, fingerprint TEXT, category TEXT, reason TEXT, trace TEXT, step TEXT,
  error_type TEXT, pattern TEXT, open_letters INTEGER NOT NULL DEFAULT 0, UNIQUE (fingerprint, category, reason, trace));
CREATE TABLE blobs (id INTEGER PRIMARY KEY AUTOINCREMENT, size INTEGER, is_text INTEGER, users INTEGER);
CREATE TABLE blob_parts (id INTEGER PRIMARY KEY, blob_id INTEGER NOT NULL, text TEXT NOT NULL);
CREATE INDEX blob_parts_by_blob ON blob_parts (blob_id);
CREATE TABLE dead_letters (id INTEGER PRIMARY KEY, {failure}, resolved_at INTEGER, resolution TEXT);
CREATE INDEX letters_that_hold ON dead_letters (order_key) WHERE order_key IS NOT NULL AND resolved_at IS NULL;
CREATE TABLE pending (id INTEGER PRIMARY KEY AUTOINCREMENT, {failure}, due_at INTEGER, letter_id INTEGER,
  turn INTEGER, lane INTEGER NOT NULL);
CREATE INDEX pending_by_due ON pending (lane, due_at);
CREATE INDEX pending_replays ON pending (id) WHERE lane = 2;
CREATE INDEX pending_by_key ON pending (order_key, turn, path) WHERE lane = 3;
CREATE TABLE prepared_failures (id INTEGER PRIMARY KEY, {failure}, due_at INTEGER, letter_id INTEGER,
  turn INTEGER, lane INTEGER);

CREATE VIEW dead_letter_queue AS SELECT
  l.id, (SELECT name FROM pipeline) AS pipeline_name, c.step, c.fingerprint AS "group", c.category, c.reason,
  c.error_type, l.message AS error_message, nullif(c.trace, '') AS stack_trace, s.topic AS source_topic, l.position,
  l.key, l.headers, coalesce(l.raw_message, CASE WHEN b.is_text THEN {blob} END) AS raw_message,
  coalesce(l.raw_base64, CASE WHEN NOT b.is_text THEN {blob} END) AS raw_base64, l.element, l.retry_count,
  {first_seen_at} AS first_seen_at, {failed_at} AS failed_at, {resolved_at} AS resolved_at, l.resolution
FROM dead_letters l JOIN causes c ON c.id = l.cause_id JOIN streams s ON s.id = l.stream_id
LEFT JOIN blobs b ON b.id = l.blob_id;
)";

constexpr const char* failure_columns = R"(cause_id INTEGER, stream_id INTEGER, position INTEGER, message TEXT,
  raw_message TEXT, retry_count INTEGER, first_seen_at INTEGER, failed_at INTEGER, raw_base64 TEXT, blob_id INTEGER,
  element TEXT, path TEXT, key, headers TEXT, order_key INTEGER)";

std::string as_utc_text(std::string_view column) {
  // A null time stays null, since it makes the first part null.
  return fmt::format("strftime('%Y-%m-%dT%H:%M:%S', l.{0} / 1000000, 'unixepoch') || printf('.%06dZ', l.{0} % 1000000)",
                     column);
}

}  // namespace

bool has_schema(Database& database) {
  const auto id = database.integer("PRAGMA application_id");
  const auto version = database.integer("PRAGMA user_version");
  if (id == 0 && database.integer("SELECT count(*) FROM sqlite_schema") == 0) return false;
  if (id != application_id) fatal("damaged_state", fmt::format("{} is not a Bycatch store", database.path()));
  if (version != format_version) {
    fatal("newer_state", fmt::format("{} has format {}, from a newer Bycatch; this one reads format {}",
                                     database.path(), version.value_or(0), format_version));
  }
  return true;
}

void create_schema(Database& database, std::string_view pipeline_name) {
  database.execute("PRAGMA page_size = 8192; PRAGMA journal_mode = WAL");
  database.write([&] {
    database.execute(fmt::format(
        fmt::runtime(tables), fmt::arg("failure", failure_columns),
        fmt::arg("blob",
                 "(SELECT group_concat(text, '') FROM (SELECT text FROM blob_parts WHERE blob_id = b.id ORDER BY id))"),
        fmt::arg("first_seen_at", as_utc_text("first_seen_at")), fmt::arg("failed_at", as_utc_text("failed_at")),
        fmt::arg("resolved_at", as_utc_text("resolved_at"))));
    database.execute(
        fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, format_version));
    database.query("INSERT INTO pipeline VALUES (lower(hex(randomblob(16))), ?, 0, 'running', '{}', NULL)")
        .bind(pipeline_name)
        .run();
  });
}

}  // namespace bycatch::sqlite
