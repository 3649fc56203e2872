#include "connectors/postgres/commits.hpp"

#include "core/hash.hpp"
#include "json/number.hpp"

#include <fmt/format.h>

namespace bycatch::pgsink {
namespace {

constexpr const char* columns =
    "(store text, writer text, epoch bigint NOT NULL, fenced_at timestamptz, PRIMARY KEY (store, writer))";

constexpr const char* taken_over = "the PostgreSQL sink: another copy has taken over from this one";

constexpr const char* has_privileges = R"(
SELECT bool_and(has_table_privilege(to_regclass($1), privilege)), quote_ident(current_user)
FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) privilege)";

/// Those who only wait for the lock to be free take it shared, and so do not end each other.
constexpr const char* end_lock_holders = R"(
SELECT pg_terminate_backend(pid) FROM pg_locks
WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND objsubid = 1 AND pid != pg_backend_pid()
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND (classid::bigint << 32 | objid::bigint) = $1)";

}  // namespace

Commits::Commits(pq::Connection& connection, const Table& target)
    : connection_(connection), quoted_(target.quoted_schema + ".bycatch_commits") {
  const auto check = [&] { return connection.run(has_privileges, {quoted_}); };
  pq::Rows privileges = check();
  const std::string create = fmt::format("CREATE TABLE {} {}", quoted_, columns);
  const std::string grant =
      fmt::format("GRANT SELECT, INSERT, UPDATE, DELETE ON {} TO {}", quoted_, privileges.view(0, 1));
  if (privileges.is_null(0, 0)) {
    const auto created = connection.attempt(create);
    // Another copy may have come first.
    privileges = check();
    if (!created && privileges.is_null(0, 0)) {
      connection.fail(
          {created.error().sqlstate,
           fmt::format("it cannot create the table in which it notes its commits ({}); have this run: {}; {}",
                       created.error().message, create, grant)});
    }
  }
  if (privileges.view(0, 0) != "t")
    connection.fail({"42501", "it may not use the table in which it notes its commits; have this run: " + grant});
}

void Commits::end_session(const EpochId& writer, const char* lock_function) {
  const std::string key = std::to_string(hash_of(writer.writer, hash_of("bycatch sink " + writer.store)) >> 1U);
  if (const auto ended = connection_.attempt(end_lock_holders, {key}); !ended) {
    if (ended.error().sqlstate != "42501") connection_.fail(ended.error());
    fatal(setback_error,
          "the PostgreSQL sink: an earlier writer's session is still open, and this role may not end it; "
          "give all copies one role, or grant `pg_signal_backend`");
  }
  // A commit that is under way ends first. `lock_timeout` bounds the wait.
  connection_.run(fmt::format("SELECT {}($1)", lock_function), {key});
}

void Commits::enrol(const EpochId& last) {
  end_session(last, "pg_advisory_lock");
  const pq::Rows enrolled =
      connection_.run(fmt::format("INSERT INTO {} AS old VALUES ($1, $2, $3) ON CONFLICT (store, writer) "
                                  "DO UPDATE SET epoch = $3 WHERE old.fenced_at IS NULL RETURNING 1",
                                  quoted_),
                      {last.store, last.writer, std::to_string(last.number)});
  if (enrolled.count() == 0) fatal(setback_error, taken_over);
  // They are kept a while, since several copies may be asking about the same epoch.
  connection_.run(fmt::format("DELETE FROM {} WHERE fenced_at < now() - interval '1 hour'", quoted_));
}

void Commits::record(const EpochId& epoch) {
  const pq::Rows recorded = connection_.run(
      fmt::format("UPDATE {} SET epoch = $3 WHERE store = $1 AND writer = $2 AND fenced_at IS NULL RETURNING 1",
                  quoted_),
      {epoch.store, epoch.writer, std::to_string(epoch.number)});
  if (recorded.count() == 0) fatal(setback_error, taken_over);
}

std::optional<std::int64_t> Commits::final_epoch(const EpochId& writer) {
  end_session(writer, "pg_advisory_xact_lock_shared");
  const pq::Rows found = connection_.run(fmt::format("SELECT epoch FROM {} WHERE store = $1 AND writer = $2", quoted_),
                                         {writer.store, writer.writer});
  return found.count() > 0 ? json::to_int64(found.view(0, 0)) : std::nullopt;
}

void Commits::fence(const EpochId& writer) {
  end_session(writer, "pg_advisory_xact_lock_shared");
  connection_.run(fmt::format("INSERT INTO {} AS old VALUES ($1, $2, 0, now()) ON CONFLICT (store, writer) "
                              "DO UPDATE SET fenced_at = now() WHERE old.fenced_at IS NULL",
                              quoted_),
                  {writer.store, writer.writer});
  // It may have connected for the first time just now.
  end_session(writer, "pg_advisory_xact_lock_shared");
}

void Commits::forget(const EpochId& writer) {
  connection_.run(fmt::format("DELETE FROM {} WHERE store = $1 AND writer = $2 AND fenced_at IS NULL", quoted_),
                  {writer.store, writer.writer});
}

}  // namespace bycatch::pgsink
