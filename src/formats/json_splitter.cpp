#include "formats/json_splitter.hpp"

#include "core/text.hpp"

namespace bycatch::formats {

Cut JsonSplitter::next(std::string_view text, Rest rest) {
  Cut cut;
  for (const char c : text) {
    if (c == (is_in_array_ ? ']' : '[')) {
      is_in_array_ = !is_in_array_;
    } else if (c != ',' && !is_space(c)) {
      break;
    }
    ++cut.bytes;
    cut.line_ends += c == '\n' ? 1 : 0;
  }
  if (cut.bytes > 0) return cut;
  // In an array, a last element that is cut short stays unread, so that a run can go on once the file is whole.
  if (!next_piece(text, true, cut) && (rest != Rest::nothing || is_in_array_)) return {};
  cut.record = trim(cut.record);
  return cut;
}

bool JsonSplitter::next_piece(std::string_view piece, bool is_first, Cut& cut) {
  Scan scan = is_first ? Scan{.first = piece.front()} : scan_;
  std::int64_t line_ends = 0;
  std::size_t at = 0;
  bool ends = false;
  for (; at < piece.size() && !ends; ++at) {
    const char c = piece[at];
    if (scan.is_in_string) {
      // No string holds a line end, so a quote that never closes spoils only its own line.
      scan.is_in_string = c != '\n' && (scan.is_escaped || c != '"');
      scan.is_escaped = !scan.is_escaped && c == '\\';
    } else {
      const bool ends_scalar = scan.depth == 0 && scan.last != 0 && (c == ',' || c == ']' || c == '{' || c == '\n');
      // Only a member's value can open here. So this is the next record, and the one before it lacks a brace.
      const bool opens_next = c == '{' && scan.depth == 1 && scan.first == '{' && scan.last != ':';
      ends = ends_scalar || opens_next;
      if (ends) break;
      scan.is_in_string = c == '"';
      if (c == '{' || c == '[') ++scan.depth;
      if (c == '}' || c == ']') ends = --scan.depth <= 0;
      if (!is_space(c)) scan.last = c;
    }
    line_ends += c == '\n' ? 1 : 0;
  }
  scan_ = scan;
  cut = {at, piece.substr(0, at), line_ends};
  return ends;
}

std::optional<std::string> JsonSplitter::unfinished() const {
  if (!is_in_array_) return std::nullopt;
  return "is cut short, or has a bracket too few: its JSON array never closes";
}

}  // namespace bycatch::formats
