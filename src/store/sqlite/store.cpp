#include "store/sqlite/store.hpp"

#include "store/sql/encoding.hpp"
#include "store/sqlite/schema.hpp"

namespace bycatch::sqlite {

SqliteStore::SqliteStore(std::unique_ptr<Database> database, Clock* clock, std::shared_ptr<void> beside)
    : SqlStore(*database), connection_(std::move(database)), beside_(std::move(beside)) {
  if (clock != nullptr) use_clock(*clock);
}

SqliteStore::SqliteStore(const std::string& path) : SqliteStore(std::make_unique<Database>(path), nullptr) {
  // Until the file is known to be ours and sound, it is left exactly as it is.
  database_.allow_checkpoint_on_close(false);
}

std::unique_ptr<SqliteStore> SqliteStore::open_to_write(const std::string& path, std::string_view name, Clock& clock) {
  std::unique_ptr<SqliteStore> store(new SqliteStore(path));
  store->use_clock(clock);
  const bool exists = has_schema(store->database_);
  store->database_.execute(
      "PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF; PRAGMA journal_size_limit = 67108864");
  if (!exists) create_schema(store->database_, name);
  store->check_owner(name);
  // Recovery acts on what it reads, by cutting and publishing files.
  if (exists) store->database_.make_log_durable();
  store->database_.allow_checkpoint_on_close(true);
  return store;
}

std::unique_ptr<SqliteStore> SqliteStore::open_to_read(const std::string& path) {
  std::unique_ptr<SqliteStore> store(new SqliteStore(path));
  if (!has_schema(store->database_)) return nullptr;
  store->database_.execute("PRAGMA query_only = ON");
  return store;
}

void SqliteStore::commit(Epoch& epoch) {
  database_.write([&] {
    apply(epoch);
    clear_prepared();
  });
}

void SqliteStore::prepare(const Epoch& epoch) {
  database_.write([&] {
    add_prepared_failures(epoch);
    database_.query("UPDATE pipeline SET prepared = ?").bind(sql::encode_epoch(epoch)).run();
  });
}

std::optional<Epoch> SqliteStore::prepared() {
  sql::Query stored = database_.query(select_prepared());
  return stored.next() ? std::optional(read_prepared(stored.view(0), 0, INT64_MAX)) : std::nullopt;
}

void SqliteStore::abandon_prepared() {
  database_.write([&] { clear_prepared(); });
}

void SqliteStore::clear_prepared() {
  if (database_.integer("SELECT prepared IS NOT NULL FROM pipeline") != 1) return;
  remove_prepared_failures(0, INT64_MAX);
  database_.query("UPDATE pipeline SET prepared = NULL").run();
}

std::string SqliteStore::version() { return database_.version(); }

}  // namespace bycatch::sqlite
