#include "formats/csv.hpp"

#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iomanip>
#include <sstream>

namespace bycatch::formats {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// The quote that closes the one at `open`.
std::size_t closing_quote(std::string_view text, std::size_t open) {
  std::size_t at = text.find('"', open + 1);
  while (at != npos && at + 1 < text.size() && text[at + 1] == '"') at = text.find('"', at + 2);
  return at;
}

std::string_view undouble_quotes(std::string_view text, Arena& arena) {
  if (!text.contains('"')) return text;
  char* const start = arena.allocate<char>(text.size());
  char* out = start;
  for (std::size_t at = 0; at < text.size(); at += text[at] == '"' ? 2 : 1) *out++ = text[at];
  return {start, out};
}

/// Calls `take(text, was_quoted)` for each cell. Returns false if a quote does not close at the end of its cell.
template <class Take>
bool for_each_cell(std::string_view row, const CsvLayout& layout, Arena& arena, Take take) {
  const char delimiter = layout.delimiter;
  for (std::size_t at = 0; at <= row.size(); ++at) {
    while (layout.is_spaced && at > 0 && at < row.size() && row[at] == ' ') ++at;
    const std::size_t start = at;
    if (at < row.size() && row[at] == '"') {
      at = closing_quote(row, start);
      if (at == npos) return false;
      ++at;
      if (at < row.size() && row[at] != delimiter) return false;
      take(undouble_quotes(row.substr(start + 1, at - start - 2), arena), true);
    } else {
      at = std::min(row.find(delimiter, at), row.size());
      take(row.substr(start, at - start), false);
    }
  }
  return true;
}

/// Whether it is ASCII that needs no escapes in JSON, quotes aside. No early exit, so that the loop is vectorized.
bool is_plain(std::string_view row, char delimiter) {
  unsigned char found = 0;
  for (const char c : row) found |= (static_cast<signed char>(c) < 0x20 && c != delimiter) || c == '\\' ? 1 : 0;
  return found == 0;
}

std::unexpected<Error> undecodable(std::string type, const std::string& message) {
  return std::unexpected(Error{Category::poison, std::move(type), message, message, "undecodable"});
}

}  // namespace

std::optional<CsvLayout> CsvLayout::parse(const std::string& text) {
  std::istringstream in(text);
  std::string kind;
  int delimiter = 0;
  int line_end = 0;
  if (!(in >> kind >> delimiter >> line_end) || kind != "csv") return std::nullopt;
  CsvLayout layout{static_cast<char>(delimiter), static_cast<char>(line_end)};
  in >> layout.is_spaced >> layout.has_unnamed_end;
  for (std::string name; in >> std::quoted(name);) layout.columns.push_back(name);
  return layout;
}

std::string CsvLayout::to_string() const {
  std::ostringstream out;
  out << "csv " << int{delimiter} << ' ' << int{line_end} << ' ' << is_spaced << ' ' << has_unnamed_end;
  for (const std::string& name : columns) out << ' ' << std::quoted(name);
  return out.str();
}

Cut CsvSplitter::next(std::string_view text, Rest rest) {
  Cut cut = LineSplitter::next(text, rest);
  if (cut.record.contains('"')) {
    const std::size_t start = cut.record.data() - text.data();
    const std::optional<std::size_t> last = last_line_of_row(text.substr(start), cut.record.size(), rest);
    if (!last) return {};
    if (*last == 0) return cut;
    const Cut tail = LineSplitter::next(text.substr(start + *last), rest);
    cut.bytes = start + *last + tail.bytes;
    cut.record = {cut.record.data(), tail.record.data() + tail.record.size()};
    cut.line_ends = std::ranges::count(text.substr(0, cut.bytes), layout_.line_end);
  } else if (std::ranges::all_of(cut.record, [&](char c) { return c == layout_.delimiter || c == ' '; })) {
    cut.record = {};
  }
  return cut;
}

/// A place in the row's last line; 0 if that is its first; nothing if more must be seen. A quote that does not close
/// at the end of a cell holds no line ends, so that it costs one line and not the rest of the file.
std::optional<std::size_t> CsvSplitter::last_line_of_row(std::string_view text, std::size_t first_end,
                                                         Rest rest) const {
  const auto unless_more_comes = rest == Rest::more || rest == Rest::later ? std::nullopt : std::optional(0UZ);
  std::size_t last = 0;
  for (std::size_t at = 0, end = first_end; (at = text.substr(0, end).find('"', at)) != npos; ++at) {
    const std::size_t before = layout_.is_spaced ? text.find_last_not_of(' ', at - 1) : at - 1;
    if (at > 0 && (before == npos || text[before] != layout_.delimiter)) continue;
    at = closing_quote(text, at);
    if (at == npos) return unless_more_comes;
    if (at >= end) {
      last = at;
      end = text.find(layout_.line_end, at);
      if (end == npos && rest != Rest::nothing) return unless_more_comes;
    }
    const char after = at + 1 < text.size() ? text[at + 1] : '\n';
    if (after != layout_.delimiter && after != '\n' && after != '\r') return 0;
  }
  return last;
}

std::optional<std::vector<std::string>> cells_of(std::string_view row, const CsvLayout& layout) {
  Arena arena;
  std::vector<std::string> cells;
  if (!for_each_cell(row, layout, arena, [&](std::string_view cell, bool) { cells.emplace_back(cell); })) return {};
  return cells;
}

CsvDecoder::CsvDecoder(CsvLayout layout, std::vector<std::string> nulls)
    : layout_(std::move(layout)), nulls_(std::move(nulls)), keys_(layout_.columns.begin(), layout_.columns.end()) {}

Result<json::Value> CsvDecoder::decode(std::string_view row, Arena& arena) const {
  const bool is_plain_row = is_plain(row, layout_.delimiter);
  if (!is_plain_row && !is_utf8(row)) return std::unexpected(not_utf8(row));
  const bool needs_no_escapes = is_plain_row && !row.contains('"');
  const std::span members(arena.allocate<json::Member>(keys_.size()), keys_.size());
  std::size_t count = 0;
  const bool is_sound = for_each_cell(row, layout_, arena, [&](std::string_view cell, bool was_quoted) {
    if (count < members.size()) {
      json::Value value;
      if (was_quoted || nulls_.empty() || !std::ranges::contains(nulls_, cell)) {
        value = (needs_no_escapes ? json::Value::quoted(cell) : json::Value::string(cell, arena)).as_cell();
      }
      std::construct_at(&members[count], keys_[count], value);
    }
    ++count;
  });
  if (!is_sound) return undecodable("invalid_csv", "not valid CSV: a quote does not close at the end of its cell");
  if (count != members.size()) {
    return undecodable("cell_count", fmt::format("the row has {} cells, and the header has {}", count, members.size()));
  }
  if (layout_.has_unnamed_end && members.back().value.text().empty()) --count;
  const auto is_own_name = [](const json::Member& member) { return member.value.text() == member.key.name(); };
  if (count > 1 && std::ranges::all_of(members.first(count), is_own_name)) {
    return undecodable("repeated_header", "the row repeats the header");
  }
  return json::Value::object(members.first(count));
}

Error not_utf8(std::string_view bytes) {
  const std::string pattern = "not valid UTF-8 (if the file is in another encoding, set `encoding`)";
  return {Category::poison, "invalid_utf8", fmt::format("{}, at byte {}", pattern, valid_utf8_prefix(bytes) + 1),
          pattern, "undecodable"};
}

}  // namespace bycatch::formats
