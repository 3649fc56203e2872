#include "store/postgres/text.hpp"

#include "core/text.hpp"

#include <charconv>

namespace bycatch::postgres {
namespace {

constexpr std::string_view marker = "\xEF\xBF\xBF";

char byte_of(std::string_view digits) {
  unsigned char byte = 0;
  std::from_chars(digits.begin(), digits.end(), byte, 16);
  return static_cast<char>(byte);
}

}  // namespace

std::string encode_text(std::string_view bytes) {
  if (is_text(bytes) && !is_encoded(bytes)) return std::string(bytes);
  std::string unambiguous;
  for (const char byte : bytes) byte == '\\' ? unambiguous += "\\x5c" : unambiguous += byte;
  return std::string(marker) + to_text(unambiguous);
}

bool is_encoded(std::string_view text) { return text.starts_with(marker); }

std::string decode_text(std::string_view text) {
  std::string bytes;
  for (std::size_t at = marker.size(); at < text.size();) {
    const bool is_escape = text[at] == '\\' && at + 4 <= text.size();
    bytes += is_escape ? byte_of(text.substr(at + 2, 2)) : text[at];
    at += is_escape ? 4 : 1;
  }
  return bytes;
}

std::string decode_bytea(std::string_view text) {
  std::string bytes;
  for (std::size_t at = 2; at + 2 <= text.size(); at += 2) bytes += byte_of(text.substr(at, 2));
  return bytes;
}

}  // namespace bycatch::postgres
