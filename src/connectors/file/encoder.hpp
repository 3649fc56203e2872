#pragma once

#include "formats/csv_writer.hpp"

#include <bycatch/sink.hpp>

#include <atomic>
#include <iosfwd>

namespace bycatch::file {

/// Turns a sink's outputs into the lines of its file: JSON Lines, or CSV if it has a style.
/// Thread safety is a sink's: only `make_rows` and the rows themselves may overlap with other calls.
class Encoder {
 public:
  struct Text {
    std::string_view bytes;
    std::span<const std::size_t> ends;  ///< Of each row.
  };

  explicit Encoder(std::optional<formats::CsvStyle> csv) : csv_(std::move(csv)) {}

  /// Begins a run. `known` are the columns of the output that it adds to, if any.
  void open(const std::vector<std::string>& known, const std::string& path);
  bool has_given_columns() const { return csv_ && !csv_->columns.empty(); }
  /// Whether a CSV file would begin with a row of names.
  bool has_header() const { return !csv_ || csv_->header; }
  /// The names in a CSV file's header, given its beginning.
  std::vector<std::string> columns_in(std::string_view beginning) const;

  std::unique_ptr<Rows> make_rows() const;
  /// Call it once for the rows of each chunk, in source order.
  Text text_of(Rows& rows, std::vector<Rejection>& rejections);
  /// What a new file begins with. It is known once there is any text.
  std::string header() const { return writer_ ? writer_->header() : ""; }
  std::vector<std::string> columns() const { return writer_ ? writer_->columns() : std::vector<std::string>(); }

 private:
  class Lines;
  void set_columns(std::vector<std::string> columns);

  std::optional<formats::CsvStyle> csv_;
  std::optional<formats::CsvWriter> writer_;
  std::atomic<bool> has_writer_ = false;
};

/// Column names, as the last part of a sink's state.
void write_columns(std::ostream& state, const std::vector<std::string>& columns);
std::vector<std::string> read_columns(std::istream& state);

}  // namespace bycatch::file
