#include "json/headers.hpp"

#include "core/text.hpp"
#include "json/parser.hpp"
#include "json/writer.hpp"

namespace bycatch::json {
namespace {

void require(bool is_sound) {
  if (!is_sound) fatal("damaged_state", "a message's headers cannot be read");
}

}  // namespace

std::string headers_json(const std::vector<Header>& headers) {
  Buffer out;
  out.append('[');
  for (const auto& [name, value] : headers) {
    if (out.size() > 1) out.append(',');
    ObjectWriter object(out);
    object.text("name", name);
    if (value && !is_text(*value)) {
      object.text("value_base64", base64_encode(*value));
    } else {
      object.text("value", value);
    }
    object.close();
  }
  out.append(']');
  return std::string(out.view());
}

std::vector<Header> decode_headers(std::string_view text) {
  Arena arena;
  Parser parser;
  const auto list = parser.parse(arena.copy(text), arena);
  require(list && list->is(Kind::array));
  std::vector<Header> headers;
  for (const Value& object : parser.elements(*list, arena)) {
    require(object.is(Kind::object) && object.find("name") != nullptr);
    Header& header = headers.emplace_back(std::string(parser.decode(*object.find("name"), arena)));
    const Value* const value = object.find("value");
    if (const Value* const encoded = object.find("value_base64")) {
      header.value = base64_decode(encoded->text());
      require(header.value.has_value());
    } else {
      require(value != nullptr);
      if (value->is(Kind::string)) header.value = parser.decode(*value, arena);
    }
  }
  return headers;
}

}  // namespace bycatch::json
