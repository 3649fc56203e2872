#include "formats/json_splitter.hpp"

#include "core/text.hpp"
#include "json/number.hpp"

#include <algorithm>

namespace bycatch::formats {

namespace {

std::int64_t indent_after(char c, std::int64_t indent) {
  if (c == '\n') return 0;
  return indent >= 0 && is_space(c) ? indent + 1 : -1;
}

}  // namespace

JsonSplitter::JsonSplitter(std::string_view state)
    : is_in_array_(state.contains(" array")),
      indent_(
          std::clamp<std::int64_t>(json::to_int64(state.substr(state.rfind(' ') + 1)).value_or(-1), -1, INT32_MAX)) {}

std::string JsonSplitter::state() const {
  return context() + (is_in_array_ ? " array" : "") + (indent_ >= 0 ? " " + std::to_string(indent_) : "");
}

Cut JsonSplitter::next(std::string_view text, Rest rest) {
  Cut cut;
  for (const char c : text) {
    if (c == (is_in_array_ ? ']' : '[')) {
      is_in_array_ = !is_in_array_;
    } else if (c != ',' && !is_space(c)) {
      break;
    }
    ++cut.bytes;
    indent_ = indent_after(c, indent_);
    cut.line_ends += c == '\n' ? 1 : 0;
  }
  if (cut.bytes > 0) return cut;
  // In an array, a last element that is cut short stays unread, so that a run can go on once the file is whole.
  if (!next_piece(text, true, cut) && (rest != Rest::nothing || is_in_array_)) return {};
  cut.record = trim(cut.record);
  // The next record starts where this scan stopped.
  indent_ = scan_.indent;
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
      const bool ends_scalar = scan.depth == 0 && scan.last != 0 && (c == ',' || c == ']' || c == '\n');
      // An object that lines up with this record is the next one, and this one lacks a brace. Any other could be a part
      // of this record, and must never pass for a record of its own.
      const bool opens_next = c == '{' && scan.last != ':' && scan.indent == std::max<std::int64_t>(indent_, 0) &&
                              scan.depth == 1 && scan.first == '{';
      ends = ends_scalar || opens_next;
      if (ends) break;
      scan.is_in_string = c == '"';
      if (c == '{' || c == '[') ++scan.depth;
      const bool is_stray = c == ']' && scan.depth == 1 && scan.first == '{';
      if ((c == '}' || c == ']') && !is_stray) ends = --scan.depth <= 0;
      if (!is_space(c)) scan.last = c;
    }
    line_ends += c == '\n' ? 1 : 0;
    scan.indent = indent_after(c, scan.indent);
  }
  scan_ = scan;
  cut = {at, piece.substr(0, at), line_ends};
  return ends;
}

std::optional<std::string> JsonSplitter::unfinished() const {
  if (!is_in_array_) return std::nullopt;
  return "is cut short, or has a stray quote or a bracket too few: its JSON array never closes";
}

}  // namespace bycatch::formats
