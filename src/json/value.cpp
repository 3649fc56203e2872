#include "json/value.hpp"

#include "json/writer.hpp"

#include <utility>

namespace bycatch::json {

std::string_view name_of(Kind kind) {
  switch (kind) {
    case Kind::null: return "null";
    case Kind::boolean: return "a boolean";
    case Kind::number: return "a number";
    case Kind::string: return "a string";
    case Kind::array: return "an array";
    case Kind::object: return "an object";
  }
  std::unreachable();
}

Value Value::string(std::string_view text, Arena& arena) {
  if (!json::needs_escapes(text)) return quoted(text.empty() ? "" : text);
  thread_local Buffer escaped;
  escaped.clear();
  write_escaped(text, escaped);
  return quoted(arena.copy(escaped.view()), true);
}

Key::Key(std::string_view name) : Key(name, json::needs_escapes(name)) {}

}  // namespace bycatch::json
