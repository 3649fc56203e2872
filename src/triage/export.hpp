#pragma once

#include "formats/csv_writer.hpp"
#include "store/letter.hpp"
#include "triage/record_codec.hpp"

namespace bycatch::triage {

/// Appends a dead letter as one line of JSON. `flush` may empty `out`; it is called between the pieces of a record that
/// is too large to hold. An id of 0 is written as null.
void write_letter(const Letter& letter, std::string_view pipeline_name, Buffer& out,
                  const std::function<void()>& flush);

/// Every member that `write_letter` may write, in order.
const std::vector<std::string>& letter_columns();

/// A letter as the object that `write_letter` writes. It lasts until the codec is reset.
json::Value letter_value(const Letter& letter, std::string_view pipeline_name, RecordCodec& codec);

/// That object with each of `letter_columns`, and with nothing in it that a terminal or a spreadsheet would obey. Where
/// that changes the record or the key, the exact bytes stand beside it in base64.
json::Value letter_row(const Letter& letter, std::string_view pipeline_name, RecordCodec& codec);

/// Shortens the letter's longest parts until its JSON has at most `max_bytes`, or there is nothing left to cut.
void cut_to_fit(Letter& letter, std::string_view pipeline_name, std::size_t max_bytes, const std::string& store_path);

/// Writes letters as CSV.
class LetterTable {
 public:
  std::string header() const { return writer_.header(); }
  void write(const Letter& letter, std::string_view pipeline_name, Buffer& out);

 private:
  formats::CsvWriter writer_{{.columns = letter_columns()}};
  RecordCodec codec_;
};

}  // namespace bycatch::triage
