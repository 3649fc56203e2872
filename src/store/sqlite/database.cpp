#include "store/sqlite/database.hpp"

#include "core/text.hpp"

#include <bycatch/error.hpp>

#include <fmt/format.h>
#include <sqlite3.h>

#include <system_error>
#include <thread>
#include <utility>

namespace bycatch::sqlite {
namespace {

constexpr std::chrono::milliseconds lock_poll{1};
constexpr int max_lock_polls = 30'000;

/// SQLite's own handler backs off to 100 ms, and would miss the gaps between another writer's turns.
int wait_for_lock(void* /*unused*/, int polls) {
  std::this_thread::sleep_for(lock_poll);
  return polls < max_lock_polls ? 1 : 0;
}

class Prepared final : public sql::Statement {
 public:
  Prepared(const Database& database, std::string_view sql) : database_(database) {
    database.check(sqlite3_prepare_v2(database.handle(), sql.data(), static_cast<int>(sql.size()), &handle_, nullptr));
  }
  Prepared(const Prepared&) = delete;
  Prepared& operator=(const Prepared&) = delete;
  ~Prepared() override { sqlite3_finalize(handle_); }

  void bind(int parameter, std::int64_t number) override {
    database_.check(sqlite3_bind_int64(handle_, parameter, number));
  }
  void bind(int parameter, Type type, std::string_view bytes) override {
    // A null pointer would bind as NULL.
    const char* const data = bytes.empty() ? "" : bytes.data();
    database_.check(type == Type::text || (type == Type::maybe_text && is_text(bytes))
                        ? sqlite3_bind_text64(handle_, parameter, data, bytes.size(), SQLITE_STATIC, SQLITE_UTF8)
                        : sqlite3_bind_blob64(handle_, parameter, data, bytes.size(), SQLITE_STATIC));
  }
  /// Parameters start as null.
  void bind_null(int /*parameter*/, Type /*type*/) override {}

  bool next() override {
    const int code = sqlite3_step(handle_);
    if (code != SQLITE_ROW && code != SQLITE_DONE) database_.check(code);
    return code == SQLITE_ROW;
  }
  void run() override {
    while (next()) {
    }
  }
  void reset() noexcept override {
    sqlite3_reset(handle_);
    sqlite3_clear_bindings(handle_);
  }

  /// `BEGIN IMMEDIATE` counts as a write too, but changes no row.
  bool changes_rows() const {
    return sqlite3_stmt_readonly(handle_) == 0 && !std::string_view(sqlite3_sql(handle_)).starts_with("BEGIN");
  }

  bool is_null(int column) const override { return sqlite3_column_type(handle_, column) == SQLITE_NULL; }
  std::int64_t integer(int column) const override { return sqlite3_column_int64(handle_, column); }
  std::string_view view(int column) const override {
    const auto* const bytes = static_cast<const char*>(sqlite3_column_blob(handle_, column));
    return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(handle_, column))};
  }

 private:
  const Database& database_;
  sqlite3_stmt* handle_ = nullptr;
};

}  // namespace

Database::Database(std::string path) : path_(std::move(path)), connection_(nullptr, sqlite3_close) {
  sqlite3* connection = nullptr;
  const int code = sqlite3_open_v2(path_.c_str(), &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  check(code);
  check(sqlite3_busy_handler(connection, wait_for_lock, nullptr));
}

sql::Statement& Database::statement(std::string_view sql) {
  auto known = statements_.find(sql);
  if (known == statements_.end()) known = statements_.emplace(sql, std::make_unique<Prepared>(*this, sql)).first;
  return *known->second;
}

bool Database::changes_rows(const sql::Statement& statement) {
  return static_cast<const Prepared&>(statement).changes_rows();
}

std::int64_t Database::last_id(std::string_view table) {
  return integer("SELECT seq FROM sqlite_sequence WHERE name = ?", table).value_or(0);
}

void Database::execute(const std::string& script) {
  check(sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr));
}

void Database::allow_checkpoint_on_close(bool allowed) {
  check(sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, allowed ? 0 : 1, nullptr));
}

void Database::begin(Access access) {
  if (access == Access::write && std::exchange(log_is_doubtful_, false)) make_log_durable();
  query(access == Access::write ? "BEGIN IMMEDIATE" : "BEGIN").run();
}

void Database::make_log_durable() {
  const auto insist = [&](int code) {
    if (code != SQLITE_OK) fatal("store", fmt::format("cannot use the state in {}: {}", path_, sqlite3_errstr(code)));
  };
  // Under the write lock, no other process changes the log.
  write([&] {
    sqlite3_file* log = nullptr;
    insist(sqlite3_file_control(handle(), "main", SQLITE_FCNTL_JOURNAL_POINTER, static_cast<void*>(&log)));
    sqlite3_int64 size = 0;
    if (log != nullptr && log->pMethods != nullptr) insist(log->pMethods->xFileSize(log, &size));
    if (size == 0) return;
    std::string piece(std::min<sqlite3_int64>(size, 64 << 10), '\0');
    for (sqlite3_int64 at = 0; at < size; at += std::ssize(piece)) {
      const auto bytes = static_cast<int>(std::min<sqlite3_int64>(std::ssize(piece), size - at));
      insist(log->pMethods->xRead(log, piece.data(), bytes, at));
      insist(log->pMethods->xWrite(log, piece.data(), bytes, at));
    }
    insist(log->pMethods->xSync(log, SQLITE_SYNC_NORMAL));
  });
}

void Database::roll_back() noexcept { sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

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
