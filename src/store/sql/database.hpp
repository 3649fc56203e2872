#pragma once

#include <bycatch/time.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace bycatch::sql {

/// For a BLOB column, where a plain string is for a TEXT column.
struct Bytes {
  std::string_view bytes;
};
/// For a column that clients should see as text where it is text.
struct MaybeText {
  std::string_view bytes;
};

/// A driver's prepared statement. Parameters count from 1, and columns from 0.
class Statement {
 public:
  enum class Type : std::uint8_t { integer, text, bytes, maybe_text };

  virtual ~Statement() = default;
  virtual void bind(int parameter, std::int64_t number) = 0;
  virtual void bind(int parameter, Type type, std::string_view bytes) = 0;
  virtual void bind_null(int parameter, Type type) = 0;
  virtual bool next() = 0;
  virtual void run() = 0;
  virtual void reset() noexcept = 0;
  virtual bool is_null(int column) const = 0;
  virtual std::int64_t integer(int column) const = 0;
  virtual std::string_view view(int column) const = 0;
};

/// One use of a prepared statement. Bound text must stay alive until it has run.
class Query {
 public:
  explicit Query(Statement& statement) : statement_(statement) {}
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;
  ~Query() { statement_.reset(); }

  /// Binds the next parameters.
  template <class... Values>
  Query& bind(const Values&... values) {
    (bind_next(values), ...);
    return *this;
  }
  /// Moves to the next row, if there is one. A driver may fetch all rows at once, so a long result needs a LIMIT.
  bool next() { return statement_.next(); }
  /// In a transaction, a driver may go on without waiting, and throw the error from a later call.
  void run() { statement_.run(); }

  bool is_null(int column) const { return statement_.is_null(column); }
  /// Null is 0.
  std::int64_t integer(int column) const { return statement_.integer(column); }
  std::uint64_t bits(int column) const { return static_cast<std::uint64_t>(integer(column)); }
  Time time(int column) const { return Time(Duration(integer(column))); }
  std::optional<Time> optional_time(int column) const {
    return is_null(column) ? std::nullopt : std::optional(time(column));
  }
  /// Valid until `next`.
  std::string_view view(int column) const { return statement_.view(column); }
  std::string text(int column) const { return std::string(view(column)); }
  std::optional<std::string> optional_text(int column) const {
    return is_null(column) ? std::nullopt : std::optional(text(column));
  }

 private:
  using Type = Statement::Type;

  void bind_next(std::int64_t number) { statement_.bind(++bound_, number); }
  void bind_next(std::uint64_t bits) { bind_next(static_cast<std::int64_t>(bits)); }
  void bind_next(Time time) { bind_next(time.time_since_epoch().count()); }
  void bind_next(std::string_view text) { statement_.bind(++bound_, Type::text, text); }
  void bind_next(Bytes blob) { statement_.bind(++bound_, Type::bytes, blob.bytes); }
  void bind_next(MaybeText value) { statement_.bind(++bound_, Type::maybe_text, value.bytes); }
  template <class T>
  void bind_next(const std::optional<T>& value) {
    static_assert(!std::is_same_v<T, Bytes>);
    constexpr bool is_number = std::is_integral_v<T> || std::is_same_v<T, Time>;
    value ? bind_next(*value) : statement_.bind_null(++bound_, is_number ? Type::integer : Type::text);
  }

  Statement& statement_;
  int bound_ = 0;
};

/// A connection, for one thread at a time. Errors are thrown, and name the store.
///
/// Statements are in what SQLite and PostgreSQL have in common, with SQLite's `?` and `?1`. They may also hold the
/// hints `INDEXED BY name` and `INSERT OR FAIL`. Text may be any bytes.
class Database {
 public:
  Database() = default;
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  virtual ~Database() = default;

  /// Statements are prepared once and kept.
  Query query(std::string_view sql) { return Query(statement(sql)); }
  /// Runs a statement that gives one integer, or no row.
  template <class... Values>
  std::optional<std::int64_t> integer(std::string_view sql, const Values&... values) {
    Query rows = query(sql);
    return rows.bind(values...).next() && !rows.is_null(0) ? std::optional(rows.integer(0)) : std::nullopt;
  }
  virtual void execute(const std::string& script) = 0;

  /// `work` sees the store as of one commit.
  template <class Work>
  void read(Work work) {
    transaction(Access::read, work);
  }
  /// Commits what `work` did, or rolls it back if that throws. A store has one write at a time, so ids are committed in
  /// the order in which they are given out.
  template <class Work>
  void write(Work work) {
    transaction(Access::write, work);
  }
  /// One of many writes in a row. It leaves a gap, in which a running pipeline that waits to commit gets its turn.
  template <class Work>
  void write_in_turn(Work work) {
    leave_gap();
    write(work);
    last_turn_ = std::chrono::steady_clock::now();
  }

  /// The highest id that `dead_letters` or `resolved_letters` has ever held.
  virtual std::int64_t last_id(std::string_view table) = 0;
  /// The same, in a write. The rows that this write goes on to add get the ids that follow, with no gap.
  virtual std::int64_t resume_ids(std::string_view table) { return last_id(table); }

  /// Where the store is, for messages. It holds no secret.
  virtual const std::string& name() const = 0;

 protected:
  enum class Access : std::uint8_t { read, write };

  virtual Statement& statement(std::string_view sql) = 0;
  virtual void begin(Access access) = 0;
  virtual void commit() = 0;
  virtual void roll_back() noexcept = 0;

 private:
  template <class Work>
  void transaction(Access access, Work& work) {
    begin(access);
    try {
      work();
      commit();
    } catch (...) {
      roll_back();
      throw;
    }
  }
  void leave_gap() const;

  std::chrono::steady_clock::time_point last_turn_{};
};

}  // namespace bycatch::sql
