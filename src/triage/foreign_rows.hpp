#pragma once

#include "runner/causes.hpp"
#include "store/sql/letter_changes.hpp"
#include "triage/row_fields.hpp"

#include <unordered_set>

namespace bycatch::triage {

/// Makes dead letters of rows: Bycatch's own, Asgarde's, and Beam's `BadRecord`s. Names may be in any case, with or
/// without underscores.
class RowReader {
 public:
  /// Rows that do not say where or when they failed get these.
  RowReader(std::string topic, Time now) : topic_(std::move(topic)), now_(now) {}

  /// Nothing for a letter that is resolved. An error holds none of the row's values.
  Result<std::optional<sql::ImportedLetter>> read(const Record& row, const Stream& stream);

  /// Notes a row that tells of a letter's resolution. `read` then takes every row of that letter as resolved.
  void note_resolution(const Record& row, const Stream& stream);

 private:
  void read_own(const RowFields& fields, sql::ImportedLetter& letter);
  void identify_by_error(sql::ImportedLetter& letter, std::uint64_t place) const;
  void read_asgarde(const RowFields& fields, detail::Failed& failed);
  void read_bad_record(const RowFields& fields, detail::Failed& failed);
  void set_cause(detail::Failed& failed, std::string_view step, const Error& error);
  std::shared_ptr<const Stream> stream_of(const std::string& topic, const std::string& context,
                                          std::optional<std::int64_t> partition = {});

  std::string topic_;
  Time now_;
  RecordCodec codec_;
  Causes causes_;
  std::unordered_set<std::uint64_t> resolved_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<const Stream>> streams_;
};

}  // namespace bycatch::triage
