#pragma once

#include "core/buffer.hpp"
#include "json/value.hpp"

#include <bycatch/error.hpp>

namespace bycatch::formats {

struct CsvStyle {
  char delimiter = ',';
  bool header = true;
  std::string null{};
  bool escape_formulas = true;
  std::vector<std::string> columns{};  ///< None: those of the first record.
};

/// Writes objects as rows. Thread-safe.
class CsvWriter {
 public:
  /// `style` has its columns.
  explicit CsvWriter(CsvStyle style);
  CsvWriter(const CsvWriter&) = delete;
  CsvWriter& operator=(const CsvWriter&) = delete;

  const std::vector<std::string>& columns() const { return style_.columns; }
  /// With its line end; empty if the style has none.
  std::string header() const;
  /// Appends a row and its line end, or nothing if the record does not fit the columns.
  Result<> write(const json::Value& record, Buffer& out) const;

 private:
  void write_cell(const json::Value* value, Buffer& out) const;
  void write_text(std::string_view text, Buffer& out) const;

  CsvStyle style_;
  std::vector<json::Key> keys_;
};

/// The columns that a first record gives.
Result<std::vector<std::string>> columns_of(const json::Value& record);

}  // namespace bycatch::formats
