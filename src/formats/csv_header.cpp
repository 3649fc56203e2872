#include "formats/csv_header.hpp"

#include "core/calendar.hpp"
#include "core/text.hpp"
#include "formats/foreign_format.hpp"
#include "json/number.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

namespace bycatch::formats {
namespace {

struct Row {
  std::vector<std::string> cells;  ///< None if its quotes are wrong.
  std::int64_t line = 0;
  Cut through;  ///< From the start of the file to its end.

  std::size_t filled() const {
    return std::ranges::count_if(cells, [](const std::string& cell) { return !trim(cell).empty(); });
  }
};

/// The first rows, as one delimiter cuts them.
struct Sample {
  CsvLayout layout;
  std::vector<Row> rows{};

  std::size_t width() const { return rows.empty() ? 0 : rows.front().cells.size(); }
  std::size_t count_of(std::size_t cells) const {
    return std::ranges::count(rows, cells, [](const Row& row) { return row.cells.size(); });
  }
  bool is_table() const { return width() > 1 && count_of(width()) * 2 > rows.size(); }
};

bool is_spaced(std::string_view line, char delimiter) {
  const auto lacks_space = [&](char c, char next) { return c == delimiter && next != ' '; };
  return line.contains(delimiter) && std::ranges::adjacent_find(line, lacks_space) == line.end() &&
         line.back() != delimiter;
}

Sample sample_of(std::string_view text, Rest rest, char delimiter, char line_end, Cut through) {
  constexpr std::size_t wanted_rows = 30;
  Sample sample{{delimiter, line_end, is_spaced(LineSplitter(line_end).next(text, rest).record, delimiter)}};
  CsvSplitter splitter(sample.layout);
  while (!text.empty() && sample.rows.size() < wanted_rows) {
    const Cut cut = splitter.next(text, rest);
    if (cut.bytes == 0) break;
    const std::int64_t line = through.line_ends + 1;
    text.remove_prefix(cut.bytes);
    through.bytes += cut.bytes;
    through.line_ends += cut.line_ends;
    if (cut.record.empty()) continue;
    sample.rows.push_back({cells_of(cut.record, sample.layout).value_or(std::vector<std::string>()), line, through});
  }
  return sample;
}

/// The row that looks like the real header, if the first looks like a title.
const Row* row_below_title(const Sample& sample) {
  if (sample.rows.empty()) return nullptr;
  const Row& first = sample.rows.front();
  // A spreadsheet pads a title with delimiters.
  const bool is_padded = sample.width() > 1 && first.filled() * 2 <= sample.width() && trim(first.cells.back()).empty();
  const auto found = std::ranges::find_if(sample.rows, [&](const Row& row) {
    const std::size_t alike = sample.count_of(row.cells.size());
    if (row.cells.size() > sample.width())
      return alike > 1 && alike * 2 >= sample.rows.size() && alike > sample.count_of(sample.width());
    return is_padded && row.filled() * 2 > sample.width();
  });
  return found != sample.rows.end() ? &*found : nullptr;
}

bool is_typed(const std::string& cell) { return json::is_number(trim(cell)) || parse_iso_time(trim(cell)); }

/// A title that is as wide as the table: it reads like a caption, and the row under it reads like names.
bool has_wide_title(const Sample& sample) {
  if (sample.rows.size() < 3 || sample.rows[1].cells.size() != sample.width()) return false;
  const Row& first = sample.rows[0];
  const Row& second = sample.rows[1];
  const auto is_caption = [](const std::string& cell) {
    return trim(cell).empty() || trim(cell).ends_with(':') || std::ranges::count_if(cell, is_digit) >= 4;
  };
  const auto has_typed_cell = [](const Row& row) { return std::ranges::any_of(row.cells, is_typed); };
  return (second.line > first.through.line_ends + 1 || std::ranges::any_of(first.cells, is_caption)) &&
         second.filled() == sample.width() && !has_typed_cell(second) &&
         std::ranges::all_of(std::span(sample.rows).subspan(2), has_typed_cell);
}

std::expected<Sample, std::string> choose(const std::vector<Sample>& samples, bool has_header) {
  std::vector<Sample> tables;
  std::ranges::copy_if(samples, std::back_inserter(tables), &Sample::is_table);
  if (tables.size() > 1) {
    return std::unexpected(fmt::format("could have {:?} or {:?} between its cells; set `delimiter`",
                                       tables[0].layout.delimiter, tables[1].layout.delimiter));
  }
  for (const Sample& sample : tables.empty() ? samples : tables) {
    const Row* const header = has_header ? row_below_title(sample) : nullptr;
    if (header == nullptr) continue;
    return std::unexpected(fmt::format(
        "has a first row that does not fit the rest: line {} has {}, and line {} has {} cells\n"
        "  if a title stands above the header, set `skip_rows: {}`\n"
        "  otherwise set `delimiter`, or list the names in `header` and skip the file's own with `skip_rows`",
        sample.rows.front().line, count_text(static_cast<std::int64_t>(sample.rows.front().filled()), "name"),
        header->line, header->cells.size(), header->line - 1));
  }
  return tables.empty() ? *std::ranges::max_element(samples, {}, &Sample::width) : tables.front();
}

std::optional<std::string> problem_with_names(const std::vector<std::string>& names, bool is_known_header) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!is_text(name)) return "has a header that is not UTF-8; set `encoding`, for instance to windows-1252";
    if (!is_known_header && is_typed(name)) {
      return "has a number or a date in its first row, which may be data or a title; set `skip_rows`, or set `header` "
             "to true, false or a list of names";
    }
    if (!seen.insert(name).second) {
      return fmt::format(
          "has two columns named alike, {} and {}; list the names in `header`, and skip its own with `skip_rows`",
          std::ranges::find(names, name) - names.begin() + 1, seen.size() + 1);
    }
  }
  return std::nullopt;
}

}  // namespace

std::expected<std::optional<CsvLayout>, std::string> read_csv_header(std::string_view text, Rest rest,
                                                                     const Format& format, char line_end,
                                                                     Cut& preamble) {
  if (starts_with_object_line(text)) return std::unexpected("looks like JSON Lines, not CSV; set `format: json`");
  std::string delimiters = format.delimiter ? std::string(1, *format.delimiter) : ",;\t|";
  // Excel's way to name the delimiter.
  const Cut first = LineSplitter(line_end).next(text, rest);
  if (first.record.size() == 5 && to_lower(first.record).starts_with("sep=")) {
    if (!format.delimiter) delimiters = first.record.substr(4);
    text.remove_prefix(first.bytes);
    preamble.bytes += first.bytes;
    preamble.line_ends += first.line_ends;
  }

  std::vector<Sample> samples;
  for (const char delimiter : delimiters) samples.push_back(sample_of(text, rest, delimiter, line_end, preamble));
  const bool has_header = format.columns.empty() && format.header != false;
  const auto sample = choose(samples, has_header);
  if (!sample) return std::unexpected(sample.error());
  if (sample->rows.empty()) return std::nullopt;
  if (has_header && !format.header) {
    // A first row that stands alone, or is unlike the second, may yet turn out to be a title.
    const bool is_settled = sample->rows.size() > 2 ||
                            (sample->rows.size() == 2 && sample->width() > 1 && sample->count_of(sample->width()) == 2);
    if (rest == Rest::later && !is_settled) return std::nullopt;
    if (has_wide_title(*sample)) {
      return std::unexpected(
          fmt::format("may have a title above its header; if so set `skip_rows: {}`, and if not, `header: true`",
                      sample->rows[1].line - 1));
    }
  }

  CsvLayout layout = sample->layout;
  layout.columns = format.columns;
  if (!layout.columns.empty()) return layout;
  const Row& row = sample->rows.front();
  if (row.cells.empty()) {
    return std::unexpected(fmt::format(
        "has a quote in line {} that does not close at the end of its cell; check `delimiter` and `skip_rows`",
        row.line));
  }
  for (const std::string& cell : row.cells) {
    const std::string_view name = has_header ? trim(cell) : "";
    layout.columns.push_back(name.empty() ? fmt::format("column_{}", layout.columns.size() + 1) : std::string(name));
  }
  if (auto problem = problem_with_names(layout.columns, format.header.has_value())) return std::unexpected(*problem);
  layout.has_unnamed_end = has_header && row.cells.size() > 1 && row.cells.back().empty();
  if (has_header) preamble = row.through;
  return layout;
}

}  // namespace bycatch::formats
