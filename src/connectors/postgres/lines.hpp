#pragma once

#include "connectors/postgres/values.hpp"

#include <bycatch/sink.hpp>

#include <set>

namespace bycatch::pgsink {

/// Which of the table's `computed` columns a row has a value for: a `1` or a `0` for each.
using Shape = std::string;

/// The columns that a row of this shape has cells for, in the table's order.
std::vector<const Column*> columns_of(const Shape& shape, const Table& table);

/// One row in COPY's text format, with its line end.
struct Line {
  std::size_t start = 0;
  std::size_t size = 0;
  Shape shape{};
  std::uint64_t key_hash = 0;
  bool is_doubtful = false;  ///< The server will most likely refuse it, whatever else is in the table.
};

class Lines final : public Rows {
 public:
  Lines(std::shared_ptr<const Table> table, const Options& options);

  Result<> add(void* value, const ValueType& type, bool may_move) override;
  void clear() override;

  std::size_t size() const { return lines_.size(); }
  const Line& operator[](std::size_t row) const { return lines_[row]; }
  std::string_view text() const { return text_.view(); }
  /// Appends the row's values, with COPY's escapes undone.
  void append_cells(std::size_t row, pq::Parameters& cells) const;
  /// Empty unless the options ask for them.
  const std::set<std::string>& dropped_fields() const { return dropped_fields_; }

 private:
  /// The column of the field that last stood at some place in a record. Most records are laid out alike.
  struct Match {
    std::string field;
    std::optional<std::size_t> column;
    bool is_exact = false;
  };

  Result<> add_object(const json::Value& record);
  Result<> match_fields(const json::Value& record);
  const Match& match_at(std::size_t place, std::string_view field);
  Result<> append_cell(const Column& column, const json::Value* value, Line& line);

  std::shared_ptr<const Table> table_;
  const Options& options_;
  Speller speller_;
  std::vector<Match> matches_;
  std::vector<const json::Member*> fields_;  ///< Of the record at hand, by column.
  std::vector<Line> lines_;
  Buffer text_;
  std::set<std::string> dropped_fields_;
};

}  // namespace bycatch::pgsink
