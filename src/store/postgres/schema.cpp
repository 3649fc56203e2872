#include "store/postgres/schema.hpp"

#include "core/text.hpp"

#include <bycatch/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace bycatch::postgres {
namespace {

constexpr const char* own_tables = R"(
CREATE TABLE store_format (version INTEGER NOT NULL);
CREATE INDEX streams_by_partition ON streams USING hash (partition);
CREATE INDEX causes_by_fingerprint ON causes (fingerprint);
CREATE INDEX blob_parts_by_blob ON blob_parts (blob_id, id);
CREATE INDEX pending_by_due ON pending (lane, due_at, id);
ALTER TABLE pending ADD is_leaders BOOLEAN NOT NULL DEFAULT false;
CREATE TABLE last_ids (name TEXT PRIMARY KEY, id INTEGER NOT NULL);
CREATE SEQUENCE lives AS int CYCLE;
CREATE TABLE copies (id TEXT PRIMARY KEY, life INTEGER NOT NULL DEFAULT nextval('lives'), label TEXT NOT NULL,
  this_run TEXT NOT NULL DEFAULT '{}');
CREATE TABLE copy_sinks (copy_id TEXT, name TEXT, state BLOB NOT NULL, PRIMARY KEY (copy_id, name));
CREATE TABLE notices (copy_id TEXT, name TEXT, text TEXT NOT NULL, put_up_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (copy_id, name));
CREATE SEQUENCE request_ids;
CREATE TABLE requests (copy_id TEXT, id INTEGER, kind TEXT NOT NULL, argument BLOB, refusal TEXT,
  is_answered BOOLEAN NOT NULL DEFAULT false, PRIMARY KEY (copy_id, id));
CREATE TABLE writers (id TEXT PRIMARY KEY, life INTEGER NOT NULL DEFAULT nextval('lives'), copy_id TEXT NOT NULL,
  label TEXT NOT NULL, is_sole BOOLEAN NOT NULL, leads BOOLEAN NOT NULL, is_void BOOLEAN NOT NULL DEFAULT false,
  prepared TEXT, first_failure INTEGER, last_failure INTEGER);
CREATE TABLE holdings (writer TEXT REFERENCES writers ON DELETE CASCADE, partition TEXT, PRIMARY KEY (writer, partition));
CREATE TABLE assigned (partition TEXT PRIMARY KEY, generation INTEGER NOT NULL);
)";

// `bycatch.writer` is set in the session of a writer.
constexpr const char* views_and_functions = R"(
CREATE VIEW living AS SELECT objid::bigint AS life FROM pg_locks
  WHERE locktype = 'advisory' AND granted AND classid = 'pipeline'::regclass AND objsubid = 1
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database());
CREATE VIEW running_copies AS SELECT * FROM copies WHERE life IN (SELECT life FROM living);
CREATE VIEW own_writer AS SELECT * FROM writers WHERE id = current_setting('bycatch.writer', true);
CREATE VIEW own_holdings AS SELECT partition FROM holdings WHERE writer = current_setting('bycatch.writer', true);
CREATE VIEW own_pending AS SELECT * FROM pending WHERE CASE WHEN is_leaders THEN (SELECT leads FROM own_writer)
  ELSE stream_id IN (SELECT id FROM streams JOIN own_holdings USING (partition)) END;
CREATE VIEW own_partitions AS SELECT * FROM partitions WHERE name IN (SELECT partition FROM own_holdings)
  OR ((SELECT leads FROM own_writer) AND name NOT IN (SELECT partition FROM assigned));

CREATE FUNCTION keep_last_id() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN
  INSERT INTO last_ids SELECT TG_TABLE_NAME, max(id) FROM deleted
    HAVING max(id) > coalesce((SELECT id FROM last_ids WHERE name = TG_TABLE_NAME::text COLLATE "C"), 0)
    ON CONFLICT (name) DO UPDATE SET id = excluded.id;
  RETURN NULL;
END $$;
CREATE TRIGGER keeps_last_id AFTER DELETE ON dead_letters REFERENCING OLD TABLE AS deleted
  EXECUTE FUNCTION keep_last_id();
CREATE TRIGGER keeps_last_id AFTER DELETE ON resolved_letters REFERENCING OLD TABLE AS deleted
  EXECUTE FUNCTION keep_last_id();

CREATE FUNCTION as_text(bytes bytea) RETURNS text LANGUAGE plpgsql STABLE STRICT AS $$ BEGIN
  RETURN convert_from(bytes, 'UTF8');
EXCEPTION WHEN data_exception THEN
  RETURN encode(bytes, 'escape');
END $$;
)";

/// Text is ordered by its bytes, as in SQLite.
std::string with_own_types(std::string tables) {
  for (const auto& [theirs, ours] : std::initializer_list<std::pair<std::string_view, std::string_view>>{
           {" AUTOINCREMENT", ""},
           {"WITHOUT ROWID", ""},
           {"(id INTEGER PRIMARY KEY", "(id BIGSERIAL PRIMARY KEY"},
           {"INTEGER", "BIGINT"},
           {"BLOB", "BYTEA"},
           {"TEXT", "TEXT COLLATE \"C\""}}) {
    for (std::size_t at = 0; (at = tables.find(theirs, at)) != std::string::npos; at += ours.size())
      tables.replace(at, theirs.size(), ours);
  }
  return tables;
}

void add_pipeline(Database& database, std::string_view name) {
  database
      .query(
          "INSERT INTO pipeline VALUES (replace(gen_random_uuid()::text, '-', ''), ?, 0, 'running', '{}', NULL, NULL)")
      .bind(name)
      .run();
}

}  // namespace

const sql::ViewDialect view_dialect{
    .utc_text = R"(to_char(timestamp 'epoch' + {0} / 1000000 * interval '1 s' + {0} % 1000000 * interval '1 us', )"
                R"('YYYY-MM-DD"T"HH24:MI:SS.US"Z"'))",
    .joined_blob = "SELECT string_agg(text, '' ORDER BY id) FROM blob_parts WHERE blob_id = {0}",
    .as_text = "as_text({0})"};

bool has_schema(Database& database) {
  if (!database.integer("SELECT 1 FROM pg_tables WHERE schemaname = ?::name AND tablename = 'store_format'",
                        database.schema())) {
    return false;
  }
  // With the schema's name, so that a role that may not use it is told so.
  const std::string schema = database.connection().quoted(database.schema());
  const pq::Rows version =
      database.connection().run("SELECT coalesce(max(version), 0) FROM " + schema + ".store_format");
  sql::check_format(database, std::stoll(std::string(version.view(0, 0))));
  return true;
}

void create_schema(Database& database, std::string_view pipeline_name) {
  if (has_schema(database)) return;
  database.write([&] {
    if (has_schema(database)) return;
    if (database.integer("SELECT current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII')") != 1)
      fatal(usage_error, "the PostgreSQL store needs a database whose encoding is UTF8");
    // An administrator may have made the schema, for a role that cannot.
    if (!database.integer("SELECT 1 FROM pg_namespace WHERE nspname = ?::name", database.schema()))
      database.execute("CREATE SCHEMA " + database.connection().quoted(database.schema()));
    database.execute(with_own_types(sql::common_tables("TEXT") + own_tables) + views_and_functions +
                     "CREATE VIEW dead_letter_queue AS " + sql::letter_view(view_dialect));
    database.query("INSERT INTO store_format VALUES (?)").bind(std::int64_t{sql::format_version}).run();
    add_pipeline(database, pipeline_name);
  });
}

void empty_schema(Database& database) {
  database.write([&] {
    if (const auto label = running_copy(database))
      fatal("already_running", "this pipeline is running, as " + printable(*label));
    const std::string name(database.connection().run("SELECT name FROM pipeline").view(0, 0));
    // By name, since the user may keep other tables here.
    const std::string definitions = sql::common_tables("") + own_tables;
    constexpr std::string_view lead = "CREATE TABLE ";
    std::vector<std::string> tables;
    for (std::size_t at = 0; (at = definitions.find(lead, at)) != std::string::npos;) {
      at += lead.size();
      tables.push_back(definitions.substr(at, definitions.find(' ', at) - at));
    }
    std::erase(tables, "store_format");
    database.execute(fmt::format("TRUNCATE {} RESTART IDENTITY", fmt::join(tables, ", ")));
    add_pipeline(database, name);
  });
}

std::optional<std::string> running_copy(sql::Database& database) {
  sql::Query row = database.query(
      "SELECT label FROM (SELECT label, life FROM copies UNION ALL SELECT label, life FROM writers WHERE NOT is_void) "
      "AS known JOIN living USING (life) LIMIT 1");
  return row.next() ? std::optional(row.text(0)) : std::nullopt;
}

// Shared, since a session of the same copy may linger after its connection broke.
void show_life(Database& database, std::int64_t number) {
  database.query("SELECT pg_advisory_lock_shared(('pipeline'::regclass::oid::bigint << 32) | ?)").bind(number).run();
}

}  // namespace bycatch::postgres
