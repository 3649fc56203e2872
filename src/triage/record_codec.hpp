#pragma once

#include "formats/csv.hpp"
#include "json/parser.hpp"

#include <bycatch/record.hpp>

namespace bycatch::triage {

/// Reads and writes a stored record with no pipeline at hand: as a row of its own file's CSV header, or else as JSON.
class RecordCodec {
 public:
  /// Nothing if the bytes do not parse. Values last until `reset`, or until a record of another header is decoded.
  std::optional<json::Value> decode(std::string_view bytes, const Stream& stream = {});
  /// Fails for a row if the record does not fit its header.
  static Result<std::string> encode(const json::Value& record, const Stream& stream);

  json::Parser& parser() { return parser_; }
  Arena& arena() { return arena_; }
  std::string_view text_of(const json::Value& value) { return parser_.text_of(value, arena_); }
  /// The copy of its bytes that the last record's values are views of.
  std::string_view last_bytes() const { return last_bytes_; }
  void reset() { arena_.reset(); }

 private:
  json::Parser parser_{json::highest_max_depth};
  Arena arena_;
  std::string_view last_bytes_;
  std::string csv_context_;
  std::optional<formats::CsvDecoder> csv_;
};

bool is_csv(const Stream& stream);

}  // namespace bycatch::triage
