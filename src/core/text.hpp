#pragma once

#include <bycatch/time.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bycatch {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_space(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }
constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c; }
constexpr bool is_letter(char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }
constexpr bool is_utf8_continuation(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80; }

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// ASCII letters only.
std::string to_lower(std::string_view text);

/// How many leading bytes are well-formed UTF-8.
std::size_t valid_utf8_prefix(std::string_view bytes);
inline bool is_utf8(std::string_view bytes) { return valid_utf8_prefix(bytes) == bytes.size(); }
/// Whether bytes can stand in a text column of any database: UTF-8 with no NUL.
inline bool is_text(std::string_view bytes) { return !bytes.contains('\0') && is_utf8(bytes); }
std::size_t count_code_points(std::string_view utf8);

/// The bytes, with each one that `is_text` would refuse spelled `\xNN`.
std::string to_text(std::string_view bytes);
/// Like `to_text`, and also spells out what a terminal would obey, line ends included.
std::string printable(std::string_view bytes);
/// At most `max_bytes` of the text, cut between characters, and then `...` if any is missing.
std::string shorten(std::string_view text, std::size_t max_bytes);

/// A `^~~` to print under `printable(line)`, at these bytes.
std::string underline(std::string_view line, std::size_t start, std::size_t length);

std::string base64_encode(std::string_view bytes);
/// Padding is optional.
std::optional<std::string> base64_decode(std::string_view text);

/// The candidate that `word` is most likely a slip for, if any is close.
std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& candidates);

/// `1234567` as `1,234,567`.
std::string with_commas(std::int64_t number);
/// `16777216` as `16MiB`.
std::string size_text(std::uint64_t bytes);
/// `250ms`, `1.5s`, `2m 5s`.
std::string duration_text(Duration duration);
/// `1 record`, `2,000 records`.
std::string count_text(std::int64_t count, std::string_view noun);

}  // namespace bycatch
