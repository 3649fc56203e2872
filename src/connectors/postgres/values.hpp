#pragma once

#include "connectors/postgres/table.hpp"
#include "core/buffer.hpp"
#include "json/parser.hpp"

namespace bycatch::pgsink {

/// Why a value is not sent. Constant texts.
struct Unfit {
  std::string_view type;
  std::string_view what;
};

/// Spells JSON values as a type's input function reads them. It refuses only what the server would change in silence,
/// or cannot be sent; all other checks are the server's.
class Speller {
 public:
  using Spelling = std::expected<std::string_view, Unfit>;

  explicit Speller(bool allows_rounding) : allows_rounding_(allows_rounding) {}

  /// `value` is not null. The text lasts until the arena is reset.
  Spelling spell(const json::Value& value, const Type& type);

  json::Parser& parser() { return parser_; }
  Arena& arena() { return arena_; }

 private:
  Spelling spell_element(const json::Value& value, const Type& type);
  Spelling spell_number(std::string_view text, const Type& type);
  Spelling spell_moment(std::string_view text, const Type& type);
  Spelling spell_bytes(std::string_view text);
  std::optional<Unfit> append_array(const json::Value& array, const Type& type, std::string& out);
  std::string_view json_text(const json::Value& value);

  bool allows_rounding_;
  json::Parser parser_;
  Arena arena_;
  Buffer scratch_;
};

/// Whether the server is all but sure to refuse this text.
bool looks_wrong(std::string_view text, const Type& type);

}  // namespace bycatch::pgsink
