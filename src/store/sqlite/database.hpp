#pragma once

#include <bycatch/time.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace bycatch::sqlite {

class Database;

/// Binds as a blob, where a plain string binds as text.
struct Bytes {
  std::string_view bytes;
};

/// One use of a prepared statement. Bound text must stay alive until it has run.
class Query {
 public:
  Query(Database& database, sqlite3_stmt* statement) : database_(database), statement_(statement) {}
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;
  ~Query();

  /// Binds the next parameters.
  template <class... Values>
  Query& bind(const Values&... values) {
    (bind_next(values), ...);
    return *this;
  }
  /// Moves to the next row, if there is one.
  bool next();
  void run() {
    while (next()) {
    }
  }

  bool is_null(int column) const;
  std::int64_t integer(int column) const;
  std::uint64_t bits(int column) const { return static_cast<std::uint64_t>(integer(column)); }
  Time time(int column) const { return Time(Duration(integer(column))); }
  std::optional<Time> optional_time(int column) const {
    return is_null(column) ? std::nullopt : std::optional(time(column));
  }
  /// Valid until `next`.
  std::string_view view(int column) const;
  std::string text(int column) const { return std::string(view(column)); }
  std::optional<std::string> optional_text(int column) const {
    return is_null(column) ? std::nullopt : std::optional(text(column));
  }

 private:
  void bind_next(std::int64_t number);
  void bind_next(std::uint64_t bits) { bind_next(static_cast<std::int64_t>(bits)); }
  void bind_next(std::string_view text);
  void bind_next(Bytes blob);
  void bind_next(Time time) { bind_next(time.time_since_epoch().count()); }
  template <class T>
  void bind_next(const std::optional<T>& value) {
    // Parameters start as null.
    value ? bind_next(*value) : void(++bound_);
  }

  Database& database_;
  sqlite3_stmt* statement_;
  int bound_ = 0;
};

/// A connection, for one thread at a time. Errors are thrown as fatal, and name the file.
class Database {
 public:
  explicit Database(std::string path);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  /// Statements are prepared once and kept.
  Query query(std::string_view sql);
  /// Runs a statement that gives one integer, or no row.
  template <class... Values>
  std::optional<std::int64_t> integer(std::string_view sql, const Values&... values) {
    Query rows = query(sql);
    return rows.bind(values...).next() && !rows.is_null(0) ? std::optional(rows.integer(0)) : std::nullopt;
  }
  void execute(const std::string& script);

  /// Commits what `work` did, or rolls it back if that throws.
  template <class Work>
  void transaction(std::string_view begin, Work work) {
    query(begin).run();
    try {
      work();
      query("COMMIT").run();
    } catch (...) {
      roll_back();
      throw;
    }
  }
  template <class Work>
  void write(Work work) {
    transaction("BEGIN IMMEDIATE", work);
  }

  /// One of many writes in a row. It leaves a gap, in which a running pipeline that waits to commit gets its turn.
  template <class Work>
  void write_in_turn(Work work) {
    leave_gap();
    write(work);
    last_turn_ = std::chrono::steady_clock::now();
  }

  /// Whether closing may move the log's content into the main file.
  void allow_checkpoint_on_close(bool allowed);
  void check(int code) const;
  const std::string& path() const { return path_; }
  sqlite3* handle() const { return connection_.get(); }

 private:
  void roll_back() noexcept;
  void leave_gap() const;

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<std::string, sqlite3_stmt*, std::less<>> statements_;
  std::chrono::steady_clock::time_point last_turn_{};
};

}  // namespace bycatch::sqlite
