#pragma once

#include "connectors/postgres/statements.hpp"

namespace bycatch::pgsink {

/// Writes all rows that the server takes, in their order, and finds those that it does not.
class Loader {
 public:
  Loader(pq::Connection& connection, const Table& table)
      : connection_(connection), table_(table), statements_(connection, table) {}

  void load(const Lines& lines, std::vector<Rejection>& rejections);
  Statements& statements() { return statements_; }

 private:
  bool is_refused_anywhere(std::size_t row);
  /// Gives each row its verdict, and says whether all were written.
  bool place_all(Slice rows);
  /// Gives verdicts to some of the first rows, and returns their count.
  std::size_t place_some(Slice rows);
  std::size_t place_up_to_named(Slice rows, const Failure& failure);
  std::size_t place_by_halving(Slice rows);
  void retry_orphans();
  void reject(std::size_t row, const Failure& failure);
  std::size_t slice_size() const;
  void note_refusal();

  pq::Connection& connection_;
  const Table& table_;
  Statements statements_;
  const Lines* lines_ = nullptr;
  std::vector<Rejection> rejections_;

  std::size_t clean_rows_ = 0;  ///< Since the last refusal.
  std::optional<double> gap_;   ///< The usual count of rows from one refusal to the next.
  bool rows_are_named_ = true;
  /// How often a row that was named after these words then failed alone in the same way. Negative once one did not.
  std::map<std::string, int> confirmations_;
};

}  // namespace bycatch::pgsink
