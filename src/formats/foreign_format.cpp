#include "formats/foreign_format.hpp"

#include "core/text.hpp"
#include "json/parser.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

namespace bycatch::formats {
namespace {

using namespace std::string_view_literals;

constexpr const char* spans_lines =
    "holds pretty-printed JSON, with a record spread over several lines; convert it with: jq -c .";

bool is_object_line(std::string_view line) {
  Arena arena;
  return line.starts_with('{') && json::Parser().parse(arena.copy(line), arena).has_value();
}

bool looks_like_table(const std::vector<std::string_view>& lines) {
  if (lines.size() < 2 ||
      std::ranges::any_of(lines, [](auto line) { return line.contains('{') || line.contains('['); })) {
    return false;
  }
  return std::ranges::any_of(",;\t"sv, [&](char mark) {
    return lines[0].contains(mark) && std::ranges::count(lines[0], mark) == std::ranges::count(lines[1], mark);
  });
}

}  // namespace

std::optional<std::string> binary_format(std::string_view bytes) {
  const auto starts = [&](auto... marks) { return (... || bytes.starts_with(marks)); };
  if (starts("BZh91AY"sv, "\3757zXZ"sv)) return "is compressed with bzip2 or xz; decompress it first";
  if (starts("PK\x03\x04"sv)) return "is a zip archive or a spreadsheet, not text";
  if (starts("PAR1"sv)) return "is Parquet, not text";
  if (bytes.substr(0, 16).contains("{\0"sv) || bytes.substr(0, 16).contains("[\0"sv) ||
      (starts("\xFF\xFE"sv, "\xFE\xFF"sv) && std::ranges::count(bytes.substr(0, 64), '\0') > 1)) {
    return "is UTF-16 or UTF-32 text; set `encoding`, for instance to UTF-16";
  }
  return std::nullopt;
}

bool starts_with_object_line(std::string_view beginning) {
  return beginning.contains('\n') && is_object_line(beginning.substr(0, beginning.find('\n')));
}

std::optional<Foreign> foreign_format(std::string_view beginning) {
  if (starts_with_object_line(beginning)) return std::nullopt;
  const std::string_view text = trim(beginning);
  std::vector<std::string_view> lines;
  for (const auto part : std::views::split(text, '\n')) {
    if (const std::string_view line(part); !trim(line).empty()) lines.push_back(line);
  }
  if (lines.empty()) return std::nullopt;
  const auto objects = std::ranges::count_if(lines, is_object_line);

  // In an array with an element on each line, the last has no comma and passes for a record.
  const std::string_view inside = trim(text.substr(1));
  const bool opens_array = text.starts_with('[') && (inside.starts_with('{') || inside == "]" || trim(lines[0]) == "[");
  const bool has_array_lines = lines.size() > 1 && trim(lines[0]).ends_with(']');
  const bool has_records = objects > 1 || (objects == 1 && !text.ends_with(']'));
  if (opens_array && !has_array_lines && !has_records) {
    return Foreign{"holds one JSON array, not a record on each line; convert it with: jq -c '.[]'", true};
  }
  // The same goes for an array inside one object, as in `{"data": [`, and for any line of one document.
  const bool wraps_array = lines.size() > 1 && trim(lines[0]).ends_with('[') && trim(lines[1]).ends_with("},");
  if (text.starts_with('{') && lines.size() > 1 && (wraps_array || is_object_line(text)))
    return Foreign{spans_lines, true};
  if (objects > 0) return std::nullopt;

  if (auto format = binary_format(beginning)) return Foreign{*format};
  const bool is_indented = lines.size() > 1 && is_space(lines[1][0]) && trim(lines[1]).starts_with('"');
  if (text.starts_with('{') && lines.size() > 1 && (trim(lines[0]) == "{" || is_indented)) {
    return Foreign{spans_lines, true};
  }
  if (lines.size() == 1 && text.contains("}\r")) {
    return Foreign{R"(ends its lines with CR alone; convert it with: tr '\r' '\n')", true};
  }
  if (looks_like_table(lines)) return Foreign{"looks like CSV, not JSON Lines; set `format: csv`"};
  return std::nullopt;
}

}  // namespace bycatch::formats
