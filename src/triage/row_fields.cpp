#include "triage/row_fields.hpp"

#include <algorithm>

namespace bycatch::triage {

std::optional<std::string_view> RowFields::view(const Name& name) const {
  // Of two spellings, the last counts.
  const auto found =
      std::find_if(fields_.rbegin(), fields_.rend(), [&](const auto& field) { return field.first == name.hash; });
  return found != fields_.rend() ? std::optional(found->second) : std::nullopt;
}

void RowFields::add(const json::Value& object, RecordCodec& codec) {
  for (const auto& [key, value] : object.members()) {
    const std::uint64_t name = Name::hash_of(key.name());
    if ((name == Name("record").hash || name == Name("failure").hash) && value.is(json::Kind::object)) {
      add(value, codec);
    } else if (!value.is_absent()) {
      fields_.emplace_back(name, codec.text_of(value));
    }
  }
}

}  // namespace bycatch::triage
