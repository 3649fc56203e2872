#pragma once

#include "core/text.hpp"
#include "triage/record_codec.hpp"

namespace bycatch::triage {

/// The columns of an imported row that have a value, as text. It lasts as long as the codec's values do.
class RowFields {
 public:
  /// `record.encodedRecord` and `Encoded Record` are the same name.
  struct Name {
    consteval Name(const char* literal) : text(literal), hash(hash_of(text)) {}

    static constexpr std::uint64_t hash_of(std::string_view name) {
      std::uint64_t hash = 0;
      for (const char c : name) {
        if (c == '.') hash = 0;
        if (is_letter(c) || is_digit(c)) hash = (hash + to_lower(c)) * 0x9E3779B97F4A7C15U;
      }
      return hash;
    }

    std::string_view text;
    std::uint64_t hash;
  };

  RowFields(const json::Value& object, RecordCodec& codec) {
    fields_.reserve(object.members().size());
    add(object, codec);
  }

  std::optional<std::string_view> view(const Name& name) const;
  std::optional<std::string> text(const Name& name) const { return std::optional<std::string>(view(name)); }
  bool has(const Name& name) const { return view(name).has_value(); }

 private:
  void add(const json::Value& object, RecordCodec& codec);

  std::vector<std::pair<std::uint64_t, std::string_view>> fields_;
};

}  // namespace bycatch::triage
