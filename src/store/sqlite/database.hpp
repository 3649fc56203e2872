#pragma once

#include "store/sql/database.hpp"

struct sqlite3;

namespace bycatch::sqlite {

/// A connection to a file that exists. Its errors are fatal.
class Database : public sql::Database {
 public:
  explicit Database(std::string path);

  void execute(const std::string& script) override;
  std::int64_t last_id(std::string_view table) override;
  const std::string& name() const override { return path_; }

  /// Whether closing may move the log's content into the main file.
  void allow_checkpoint_on_close(bool allowed);
  /// A crash can leave a commit in the log that is readable but not durable: its sync was never made, or failed, after
  /// which the system forgets that those pages need writing. This writes the log again and syncs it.
  void make_log_durable();
  /// The same, but not until this connection writes.
  void make_log_durable_before_writing() { log_is_doubtful_ = true; }
  void check(int code) const;
  sqlite3* handle() const { return connection_.get(); }

  /// Changes whenever another connection has written.
  virtual std::string version() { return std::to_string(integer("PRAGMA data_version").value_or(0)); }

 protected:
  static bool changes_rows(const sql::Statement& statement);
  sql::Statement& statement(std::string_view sql) override;
  void begin(Access access) override;
  void commit() override { query("COMMIT").run(); }
  void roll_back() noexcept override;

 private:
  std::string path_;
  bool log_is_doubtful_ = false;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<std::string, std::unique_ptr<sql::Statement>, std::less<>> statements_;
};

}  // namespace bycatch::sqlite
