#include "store/sqlite/schema.hpp"

#include <bycatch/error.hpp>

#include <fmt/format.h>

namespace bycatch::sqlite {
namespace {

constexpr std::int64_t application_id = 0x42594354;  // BYCT

constexpr const char* own_tables = R"(
CREATE TABLE notices (name TEXT PRIMARY KEY, text TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE requests (id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, argument BLOB, refusal TEXT,
  is_answered INTEGER NOT NULL DEFAULT 0);
CREATE UNIQUE INDEX streams_by_partition ON streams (partition, topic, context);
CREATE UNIQUE INDEX causes_by_fingerprint ON causes (fingerprint, category, reason, trace);
CREATE INDEX blob_parts_by_blob ON blob_parts (blob_id);
CREATE INDEX pending_by_due ON pending (lane, due_at);
)";

}  // namespace

// A null time stays null, since it makes the first part null.
const sql::ViewDialect view_dialect{
    .utc_text = "strftime('%Y-%m-%dT%H:%M:%S', {0} / 1000000, 'unixepoch') || printf('.%06dZ', {0} % 1000000)",
    .joined_blob = "SELECT group_concat(text, '') FROM (SELECT text FROM blob_parts WHERE blob_id = {0} ORDER BY id)",
    .as_text = "CAST({0} AS TEXT)"};

bool has_schema(Database& database) {
  const auto id = database.integer("PRAGMA application_id");
  const auto version = database.integer("PRAGMA user_version");
  if (id == 0 && database.integer("SELECT count(*) FROM sqlite_schema") == 0) return false;
  if (id != application_id) fatal("damaged_state", fmt::format("{} is not a Bycatch store", database.name()));
  sql::check_format(database, version.value_or(0));
  return true;
}

void create_schema(Database& database, std::string_view pipeline_name) {
  database.execute("PRAGMA page_size = 8192; PRAGMA journal_mode = WAL");
  database.write([&] {
    database.execute(sql::common_tables("") + own_tables);
    database.execute("CREATE VIEW dead_letter_queue AS " + sql::letter_view(view_dialect));
    database.execute(
        fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, sql::format_version));
    add_pipeline_row(database, pipeline_name);
  });
}

void add_pipeline_row(Database& database, std::string_view pipeline_name) {
  database.query("INSERT INTO pipeline VALUES (lower(hex(randomblob(16))), ?, 0, 'running', '{}', NULL, NULL)")
      .bind(pipeline_name)
      .run();
}

}  // namespace bycatch::sqlite
