#include "store/sqlite/database.hpp"

#include <bycatch/error.hpp>

#include <fmt/format.h>
#include <sqlite3.h>

#include <system_error>
#include <thread>

namespace bycatch::sqlite {
namespace {

constexpr std::chrono::milliseconds lock_poll{1};
constexpr int max_lock_polls = 30'000;

/// SQLite's own handler backs off to 100 ms, and would miss the gaps between another writer's turns.
int wait_for_lock(void* /*unused*/, int polls) {
  std::this_thread::sleep_for(lock_poll);
  return polls < max_lock_polls ? 1 : 0;
}

}  // namespace

Query::~Query() {
  sqlite3_reset(statement_);
  sqlite3_clear_bindings(statement_);
}

bool Query::next() {
  const int code = sqlite3_step(statement_);
  if (code != SQLITE_ROW && code != SQLITE_DONE) database_.check(code);
  return code == SQLITE_ROW;
}

bool Query::is_null(int column) const { return sqlite3_column_type(statement_, column) == SQLITE_NULL; }
std::int64_t Query::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Query::view(int column) const {
  const auto* const bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Query::bind_next(std::int64_t number) { database_.check(sqlite3_bind_int64(statement_, ++bound_, number)); }

// A null pointer would bind as NULL, so empty values get one that is not.
void Query::bind_next(std::string_view text) {
  database_.check(sqlite3_bind_text64(statement_, ++bound_, text.empty() ? "" : text.data(), text.size(), SQLITE_STATIC,
                                      SQLITE_UTF8));
}
void Query::bind_next(Bytes blob) {
  database_.check(sqlite3_bind_blob64(statement_, ++bound_, blob.bytes.empty() ? "" : blob.bytes.data(),
                                      blob.bytes.size(), SQLITE_STATIC));
}

Database::Database(std::string path) : path_(std::move(path)), connection_(nullptr, sqlite3_close) {
  sqlite3* connection = nullptr;
  const int code = sqlite3_open_v2(path_.c_str(), &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  check(code);
  check(sqlite3_busy_handler(connection, wait_for_lock, nullptr));
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
}

Query Database::query(std::string_view sql) {
  auto known = statements_.find(sql);
  if (known == statements_.end()) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr));
    known = statements_.emplace(sql, statement).first;
  }
  return {*this, known->second};
}

void Database::execute(const std::string& script) {
  check(sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr));
}

void Database::allow_checkpoint_on_close(bool allowed) {
  check(sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, allowed ? 0 : 1, nullptr));
}

void Database::roll_back() noexcept { sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

void Database::leave_gap() const { std::this_thread::sleep_until(last_turn_ + 3 * lock_poll); }

void Database::check(int code) const {
  if (code == SQLITE_OK) return;
  std::string message = sqlite3_errmsg(connection_.get());
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    fatal("damaged_state", fmt::format("the state in {} is damaged ({})\n"
                                       "  restore it from a backup, or start over with `bycatch reset`",
                                       path_, message));
  }
  if (const int system = sqlite3_system_errno(connection_.get());
      system != 0 && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN)) {
    message += ": " + std::generic_category().message(system);
  }
  fatal("store", fmt::format("cannot use the state in {}: {}", path_, message));
}

}  // namespace bycatch::sqlite
