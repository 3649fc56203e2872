#pragma once

#include "store/letter.hpp"
#include "store/sql/run_settings.hpp"
#include "triage/record_codec.hpp"

namespace bycatch::triage {

using sql::Redactions;

/// As the name of a field, it masks every record whole.
inline constexpr const char* every_field = "*";
inline constexpr std::string_view mask_text = "[redacted]";

/// As `fields` compares names: in any case, and with a space or a hyphen for `_`.
std::string folded_name(std::string_view name);

/// Masks the values of some fields, and all else that may repeat them. Where it cannot tell, it masks. Not thread-safe.
class Redactor {
 public:
  explicit Redactor(const Redactions& redactions = {});

  bool is_on() const { return !names_.empty(); }
  /// If this throws, the letter must not be shown.
  void mask(Letter& letter);
  /// What the steps made of a record.
  std::string mask_output(std::string_view output, std::string_view record, const Stream& stream);

 private:
  class Session;

  std::vector<std::string> names_;  ///< In lower case, with `_` for spaces and hyphens.
  RecordCodec codec_;
};

}  // namespace bycatch::triage
