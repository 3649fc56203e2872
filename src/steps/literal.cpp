#include "steps/literal.hpp"

#include "json/number.hpp"

#include <memory>

namespace bycatch::steps {

json::Value literal_of(const Setting& setting, Arena& arena) {
  const std::size_t count = setting.children.size();
  if (setting.kind == Setting::Kind::list) {
    auto* const elements = arena.allocate<json::Value>(count);
    for (std::size_t i = 0; i < count; ++i) std::construct_at(elements + i, literal_of(setting.children[i], arena));
    return json::Value::array({elements, count});
  }
  if (setting.kind == Setting::Kind::map) {
    auto* const members = arena.allocate<json::Member>(count);
    for (std::size_t i = 0; i < count; ++i) {
      const Setting& child = setting.children[i];
      std::construct_at(members + i, json::Key(arena.copy(child.key)), literal_of(child, arena));
    }
    return json::Value::object({members, count});
  }
  if (setting.kind != Setting::Kind::scalar) return {};
  const std::string_view text = arena.copy(setting.text);
  if (!setting.is_quoted) {
    if (json::is_number(text)) return json::Value::number(text);
    if (const std::string word = to_lower(text); word == "true" || word == "false")
      return json::Value::boolean(word == "true");
  }
  return json::Value::string(text, arena);
}

}  // namespace bycatch::steps
