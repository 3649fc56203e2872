#pragma once

#include "formats/splitter.hpp"
#include "json/value.hpp"

#include <bycatch/error.hpp>

namespace bycatch::formats {

/// All that is needed to read a row of one file.
struct CsvLayout {
  char delimiter = ',';
  char line_end = '\n';
  bool is_spaced = false;        ///< Spaces after a delimiter are no part of a cell.
  bool has_unnamed_end = false;  ///< The header ends with a delimiter, so an empty last cell is none.
  std::vector<std::string> columns{};

  /// Nothing, if the text is not from `to_string`.
  static std::optional<CsvLayout> parse(const std::string& text);
  std::string to_string() const;
};

/// Rows end at line ends outside quotes. Rows of nothing but delimiters are no records.
class CsvSplitter final : public LineSplitter {
 public:
  explicit CsvSplitter(CsvLayout layout)
      : LineSplitter(layout.line_end), layout_(std::move(layout)), state_(layout_.to_string()) {}

  Cut next(std::string_view text, Rest rest) override;
  std::string state() const override { return state_; }
  std::string context() const override { return state_; }

 private:
  std::optional<std::size_t> last_line_of_row(std::string_view text, std::size_t first_end, Rest rest) const;

  CsvLayout layout_;
  std::string state_;
};

/// The cells of a row, or nothing if its quotes are wrong.
std::optional<std::vector<std::string>> cells_of(std::string_view row, const CsvLayout& layout);

/// Turns rows into objects of cells, which last as long as the row, the arena and the decoder do.
class CsvDecoder {
 public:
  /// A cell without quotes that equals one of `nulls` is null.
  CsvDecoder(CsvLayout layout, std::vector<std::string> nulls);
  CsvDecoder(const CsvDecoder&) = delete;
  CsvDecoder& operator=(const CsvDecoder&) = delete;

  Result<json::Value> decode(std::string_view row, Arena& arena) const;

 private:
  CsvLayout layout_;
  std::vector<std::string> nulls_;
  std::vector<json::Key> keys_;
};

/// A poison error for bytes that should be text.
Error not_utf8(std::string_view bytes);

}  // namespace bycatch::formats
