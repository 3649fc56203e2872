// The commands that show letters in the aggregate.

#include "cli/dlq.hpp"
#include "core/calendar.hpp"
#include "json/number.hpp"
#include "triage/export.hpp"
#include "triage/query.hpp"
#include "triage/summaries.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace bycatch::cli {
namespace {

using sql::Cell;

std::string seconds_text(Time time) { return format_utc(Instant::of(time).seconds); }

std::string sparkline(const std::vector<std::int64_t>& counts) {
  constexpr std::array bars = {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const std::int64_t most = std::max<std::int64_t>(std::ranges::max(counts), 1);
  std::string out;
  for (const std::int64_t count : counts) out += bars.at((count * (std::ssize(bars) - 1) + most - 1) / most);
  return out;
}

std::string text_of(const triage::Group& group, Time now) {
  const Letter& example = group.example;
  const detail::Cause& cause = *example.failed.cause;
  return fmt::format(
      "{}  {} ({:.1f}%)  {}\n  cause    {}: {}\n  seen     {} to {}\n  trend    {} {} (last hour)\n  example  {}  "
      "{}\n\n",
      cause.group, count_text(group.count, "letter"), 100 * group.share, name_of(cause.category), printable(cause.step),
      printable(shorten(cause.pattern, 300)), seconds_text(group.first_seen_at), seconds_text(group.last_seen_at),
      sparkline(group.trend), triage::direction_of(group, now), example.id, excerpt_of(example));
}

void print_group(triage::Group& group, const triage::Desk& desk, Time now) {
  constexpr std::size_t max_example_bytes = 64UZ << 10;
  triage::cut_to_fit(group.example, desk.pipeline_name(), max_example_bytes, desk.folder().store_path());
  Buffer example;
  triage::write_letter(group.example, desk.pipeline_name(), example, [] {});
  print_object([&](json::ObjectWriter& object) {
    write_cause(*group.example.failed.cause, object);
    object.integer("count", group.count)
        .json("share", fmt::format("{}", group.share))
        .text("first_seen_at", format_utc(group.first_seen_at))
        .text("last_seen_at", format_utc(group.last_seen_at))
        .text("trend", triage::direction_of(group, now))
        .json("recent", fmt::format("[{}]", fmt::join(group.trend, ",")))
        .json("example", trim(example.view()));
  });
}

/// Aligns its columns by the first rows, so that it need not hold them all.
class Table {
 public:
  void add(std::vector<std::string> row) {
    rows_.push_back(std::move(row));
    if (rows_.size() == 1000) flush();
  }

  void flush() {
    for (const auto& row : rows_) {
      widths_.resize(row.size());
      for (std::size_t column = 0; column < row.size(); ++column)
        widths_[column] = std::max(widths_[column], std::min(count_code_points(row[column]), max_padded_width));
    }
    for (const auto& row : std::exchange(rows_, {})) {
      for (std::size_t column = 0; column < row.size(); ++column)
        print(column + 1 < row.size() ? fmt::format("{:<{}}  ", row[column], widths_[column]) : row[column] + "\n");
    }
  }

 private:
  static constexpr std::size_t max_padded_width = 60;
  std::vector<std::vector<std::string>> rows_;
  std::vector<std::size_t> widths_;
};

void print_row(std::span<const std::string> names, std::span<const Cell> cells) {
  print_object([&](json::ObjectWriter& object) {
    for (std::size_t column = 0; column < cells.size(); ++column) {
      const auto [kind, text] = cells[column];
      const std::string name = to_text(names[column]);
      if (kind == Cell::Kind::null || (kind == Cell::Kind::number && json::is_number(text))) {
        object.json(name, kind == Cell::Kind::null ? "null" : text);
      } else {
        object.text(name, kind == Cell::Kind::bytes ? base64_encode(text) : text);
      }
    }
  });
}

}  // namespace

ExitCode dlq_groups(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  triage::Filter filter = filter_of(arguments);
  const bool is_paged = !filter.selection.limit && !arguments.all && !arguments.json;
  if (is_paged) filter.selection.limit = page_size + 1;
  triage::Desk desk = desk_of(invocation);
  std::vector<triage::Group> groups = triage::groups(desk, filter);
  const bool has_more = is_paged && std::ssize(groups) > page_size;
  if (has_more) groups.pop_back();
  const Time now = Clock().now();
  for (triage::Group& group : groups) arguments.json ? print_group(group, desk, now) : print(text_of(group, now));
  flush_output();
  if (arguments.json) return ok;
  if (groups.empty()) {
    log("No open dead letters match.");
  } else {
    const Letter& example = groups.front().example;
    log(fmt::format("{}To see the example: {} {}\nTo try a fix:       {} --group {} --dry-run",
                    has_more ? "There are more; --all lists them.\n" : "", invocation.command_line("dlq show"),
                    example.id, invocation.command_line("dlq replay"), example.failed.cause->group));
  }
  return ok;
}

ExitCode dlq_stats(const Invocation& invocation) {
  triage::Desk desk = desk_of(invocation);
  const std::vector<triage::DayCount> rows = triage::stats(desk, filter_of(invocation.arguments));
  if (invocation.arguments.json) {
    for (const triage::DayCount& row : rows) {
      print_object([&](json::ObjectWriter& object) {
        object.text("day", row.day)
            .text("pipeline_name", desk.pipeline_name())
            .text("error_type", row.error_type)
            .integer("count", row.count)
            .json("share", fmt::format("{}", row.share_of_day));
      });
    }
  } else if (rows.empty()) {
    log("No open dead letters match.");
  } else {
    Table table;
    table.add({"day", "pipeline", "error type", "  letters", "of the day"});
    for (const triage::DayCount& row : rows) {
      table.add({row.day, desk.pipeline_name(), printable(row.error_type), fmt::format("{:>9}", with_commas(row.count)),
                 fmt::format("{:>9.1f}%", 100 * row.share_of_day)});
    }
    table.flush();
  }
  return ok;
}

ExitCode dlq_sql(const Invocation& invocation) {
  triage::Desk desk = desk_of(invocation);
  Table table;
  bool is_first = true;
  const auto add_row = [&](std::span<const std::string> names, std::span<const Cell> cells) {
    std::vector<std::string> row(cells.size());
    if (std::exchange(is_first, false)) {
      std::ranges::transform(names, row.begin(), printable);
      table.add(row);
    }
    std::ranges::transform(cells, row.begin(), [](const Cell& cell) {
      return cell.kind == Cell::Kind::null ? "NULL" : printable(cell.text);
    });
    table.add(std::move(row));
  };
  triage::query(desk, invocation.arguments.expression, invocation.arguments.json ? sql::TakeRow(print_row) : add_row);
  table.flush();
  if (is_first && !invocation.arguments.json) log("No rows.");
  return ok;
}

}  // namespace bycatch::cli
