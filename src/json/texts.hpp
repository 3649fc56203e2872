#pragma once

// JSON as strings, for reports that are put together from parts.

#include "json/writer.hpp"

namespace bycatch::json {

/// UTF-8 text as a JSON string, with its quotes. That is a YAML string too.
inline std::string string_text(std::string_view text) {
  Buffer out;
  write_string(text, out);
  return std::string(out.view());
}

/// An array of `text_of(element)`, which is JSON.
template <class List, class TextOf>
std::string array_text(List&& list, TextOf text_of) {
  std::string out = "[";
  for (auto& element : list) out.append(out.size() > 1 ? "," : "").append(text_of(element));
  return out + "]";
}

/// An array of objects, whose members `write(element, object)` adds.
template <class List, class Write>
std::string objects_text(List&& list, Write write) {
  return array_text(list, [&](auto& element) {
    Buffer out;
    ObjectWriter object(out);
    write(element, object);
    object.close();
    return std::string(out.view());
  });
}

}  // namespace bycatch::json
