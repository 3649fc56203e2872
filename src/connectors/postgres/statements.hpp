#pragma once

#include "connectors/postgres/lines.hpp"

namespace bycatch::pgsink {

/// Indexes into `Lines`.
using Slice = std::span<const std::size_t>;

struct Failure {
  pq::Refusal refusal;
  /// The part of the slice that the failed statement carried.
  std::size_t first = 0;
  std::size_t count = 0;
  /// The row in the slice that the server seems to name, and the words with which it does.
  std::optional<std::size_t> named{};
  std::string lead{};
  std::string column{};
};

/// Sends rows inside the epoch's transaction, each slice under a savepoint. Savepoints are never nested.
class Statements {
 public:
  /// Fatal if the server would refuse the statements, whatever their rows.
  Statements(pq::Connection& connection, const Table& table);

  /// Writes all of the slice, or none of it.
  std::optional<Failure> attempt(const Lines& lines, Slice slice);
  /// Takes back the attempt that has just succeeded.
  void undo() { state_ = State::spoiled; }
  /// Whether one of the row's values is refused by its type with this code, with no table involved.
  bool is_unreadable(const Lines& lines, std::size_t row, std::string_view sqlstate);

  bool has_transaction() const { return state_ != State::idle; }
  /// Leaves the transaction ready for the caller to commit.
  void finish();

 private:
  enum class State : std::uint8_t { idle, sound, spoiled };

  /// The SQL that ends the last attempt and starts the next. It goes with a COPY, to save a round trip.
  std::string next_savepoint();
  std::size_t count_for_insert(const Lines& lines, Slice slice, std::size_t same_shape) const;
  std::optional<Failure> copy(const Lines& lines, Slice slice, const std::string& opening);
  std::optional<Failure> insert(const Lines& lines, Slice slice);
  std::string insert_sql(std::span<const Shape* const> shapes) const;
  std::string conflict_clause(const std::vector<const Column*>& columns) const;

  pq::Connection& connection_;
  const Table& table_;
  State state_ = State::idle;
  std::map<std::pair<Shape, std::size_t>, std::string> prepared_;  ///< Names, by shape and count of rows.
};

}  // namespace bycatch::pgsink
