#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>

namespace bycatch {
namespace {

constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// The length of the character that `bytes` starts with, or 0 if it is malformed (RFC 3629, section 4).
std::size_t character_length(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0x80) return 1;
  const std::size_t length = lead < 0xC2 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : lead < 0xF5 ? 4 : 0;
  if (length == 0 || bytes.size() < length) return 0;
  const auto second = static_cast<unsigned char>(bytes[1]);
  const unsigned lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const unsigned highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (second < lowest || second > highest) return 0;
  return std::ranges::all_of(bytes.substr(2, length - 2), is_utf8_continuation) ? length : 0;
}

std::string spell_out(std::string_view bytes, bool (*is_unwanted)(std::string_view character)) {
  std::string text;
  while (!bytes.empty()) {
    const std::size_t length = character_length(bytes);
    const std::string_view character = bytes.substr(0, std::max(length, 1UZ));
    if (length != 0 && !is_unwanted(character)) {
      text += character;
    } else {
      for (const char c : character) text += fmt::format("\\x{:02X}", static_cast<unsigned char>(c));
    }
    bytes.remove_prefix(character.size());
  }
  return text;
}

/// Insertions, deletions, changes and swaps of neighbours each count one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1);
  std::vector<std::size_t> last(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::ranges::iota(last, 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], before[j - 2] + 1);
    }
    before.swap(last);
    last.swap(row);
  }
  return last.back();
}

}  // namespace

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = to_lower(c);
  return lower;
}

std::size_t valid_utf8_prefix(std::string_view bytes) {
  std::size_t at = 0;
  while (at < bytes.size()) {
    if (std::uint64_t word = 0; bytes.size() - at >= sizeof word) {
      std::memcpy(&word, bytes.data() + at, sizeof word);
      if ((word & 0x8080808080808080U) == 0) {
        at += sizeof word;
        continue;
      }
    }
    const std::size_t length = character_length(bytes.substr(at));
    if (length == 0) break;
    at += length;
  }
  return at;
}

std::size_t count_code_points(std::string_view utf8) {
  return utf8.size() - static_cast<std::size_t>(std::ranges::count_if(utf8, is_utf8_continuation));
}

std::string to_text(std::string_view bytes) {
  if (is_text(bytes)) return std::string(bytes);
  return spell_out(bytes, [](std::string_view character) { return character[0] == '\0'; });
}

std::string printable(std::string_view bytes) {
  return spell_out(bytes, [](std::string_view c) {
    const auto between = [c](std::string_view first, std::string_view last) { return c >= first && c <= last; };
    // Control characters, then the marks that reverse the direction of text.
    return c < " " || between("\x7F", "\xC2\x9F") || between("\xE2\x80\xAA", "\xE2\x80\xAE") ||
           between("\xE2\x81\xA6", "\xE2\x81\xA9");
  });
}

std::string shorten(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  for (int back = 0; back < 3 && max_bytes > 0 && is_utf8_continuation(text[max_bytes]); ++back) --max_bytes;
  return std::string(text.substr(0, max_bytes)) + "...";
}

std::string underline(std::string_view line, std::size_t start, std::size_t length) {
  start = std::min(start, line.size());
  const std::size_t width = count_code_points(printable(line.substr(start, length)));
  return std::string(count_code_points(printable(line.substr(0, start))), ' ') + "^" +
         std::string(std::max(width, 1UZ) - 1, '~');
}

std::string base64_encode(std::string_view bytes) {
  std::string text;
  text.reserve((bytes.size() + 2) / 3 * 4);
  unsigned bits = 0;
  int held = 0;
  for (const char c : bytes) {
    bits = bits << 8U | static_cast<unsigned char>(c);
    for (held += 8; held >= 6; held -= 6) text += base64_digits[bits >> (held - 6) & 63U];
  }
  if (held > 0) text += base64_digits[bits << (6 - held) & 63U];
  text.append(-text.size() % 4, '=');
  return text;
}

std::optional<std::string> base64_decode(std::string_view text) {
  if (text.size() % 4 == 0 && text.ends_with('=')) text.remove_suffix(text.ends_with("==") ? 2 : 1);
  if (text.size() % 4 == 1) return std::nullopt;
  std::string bytes;
  std::size_t bits = 0;
  int held = 0;
  for (const char c : text) {
    const std::size_t digit = base64_digits.find(c);
    if (digit == std::string_view::npos) return std::nullopt;
    bits = bits << 6U | digit;
    held += 6;
    if (held >= 8) {
      held -= 8;
      bytes += static_cast<char>(bits >> held);
    }
  }
  return bytes;
}

std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& candidates) {
  const std::string lower = to_lower(word);
  std::optional<std::string> best;
  std::size_t best_distance = std::max(1UZ, (word.size() + 1) / 3) + 1;
  for (const std::string& candidate : candidates) {
    const std::string other = to_lower(candidate);
    const bool abbreviates =
        std::min(lower.size(), other.size()) >= 3 && (other.starts_with(lower) || lower.starts_with(other));
    const std::size_t distance = std::min(edit_distance(lower, other), abbreviates ? 1 : best_distance);
    if (distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

std::string with_commas(std::int64_t number) {
  std::string text = std::to_string(number);
  for (auto at = std::ssize(text) - 3; at > (number < 0 ? 1 : 0); at -= 3) text.insert(at, ",");
  return text;
}

std::string size_text(std::uint64_t bytes) {
  int shift = 40;
  for (const char* unit : {"TiB", "GiB", "MiB", "KiB"}) {
    if (bytes >> shift != 0) {
      return fmt::format("{:.4g}{}", static_cast<double>(bytes) / static_cast<double>(1ULL << shift), unit);
    }
    shift -= 10;
  }
  return fmt::format("{}B", bytes);
}

std::string duration_text(Duration duration) {
  const double seconds = std::chrono::duration<double>(duration).count();
  const auto whole = static_cast<std::int64_t>(seconds);
  if (whole >= 3600) return fmt::format("{}h {}m", whole / 3600, whole / 60 % 60);
  if (whole >= 60) return fmt::format("{}m {}s", whole / 60, whole % 60);
  return whole >= 1 ? fmt::format("{:.3g}s", seconds) : fmt::format("{:.0f}ms", seconds * 1000);
}

std::string count_text(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

}  // namespace bycatch
