#include "cli/terminal.hpp"

#include "core/calendar.hpp"
#include "core/text.hpp"
#include "triage/export.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <ranges>

namespace bycatch::cli {
namespace {

constexpr const char* erase_line = "\r\x1B[K";

bool logs_json = false;

bool errors_go_to_terminal() {
  static const bool is_terminal = ::isatty(STDERR_FILENO) != 0;
  return is_terminal && !logs_json;
}

std::string json_line_of(std::string_view message) {
  std::string_view level = "info";
  for (const auto& [beginning, name] : {std::pair<std::string_view, const char*>("warning: ", "warning"),
                                        {"paused: ", "warning"},
                                        {"error: ", "error"},
                                        {"note: ", "info"}}) {
    if (!message.starts_with(beginning)) continue;
    level = name;
    if (beginning != "paused: ") message.remove_prefix(beginning.size());
    break;
  }
  Buffer out;
  json::ObjectWriter(out)
      .text("time", format_utc(Clock().now()))
      .text("level", level)
      .text("message", trim(printable_lines(message)))
      .close();
  return std::string(out.view()) + "\n";
}

void check_output(bool is_sound) {
  if (!is_sound) fatal("io", "cannot write standard output: " + std::generic_category().message(errno));
}

/// JSON lets DEL and the C1 controls stand in a string, and a terminal may obey them.
void print_json_text(std::string_view text) {
  static const bool is_terminal = ::isatty(STDOUT_FILENO) != 0;
  std::size_t printed = 0;
  for (std::size_t at = 0; is_terminal && at < text.size(); ++at) {
    const bool is_c1 = text[at] == '\xC2' && at + 1 < text.size() && static_cast<unsigned char>(text[at + 1]) < 0xA0;
    if (!is_c1 && text[at] != '\x7F') continue;
    print(text.substr(printed, at - printed));
    if (is_c1) ++at;
    print(fmt::format("\\u{:04x}", static_cast<unsigned char>(text[at])));
    printed = at + 1;
  }
  print(text.substr(printed));
}

}  // namespace

void print(std::string_view text) {
  check_output(text.empty() || std::fwrite(text.data(), text.size(), 1, stdout) == 1);
}
void flush_output() { check_output(std::fflush(stdout) == 0); }

void print_object(const std::function<void(json::ObjectWriter&)>& write) {
  Buffer out;
  json::ObjectWriter object(out);
  write(object);
  object.close();
  out.append('\n');
  print_json_text(out.view());
}

void print_json(const Letter& letter, std::string_view pipeline_name) {
  static Buffer out;
  const auto flush = [] {
    print_json_text(out.view());
    out.clear();
  };
  triage::write_letter(letter, pipeline_name, out, flush);
  flush();
}

void log_as_json() { logs_json = true; }

void log(std::string_view message) {
  // What a run tells the operator is a warning unless it says otherwise.
  if (message.starts_with("warning: note: ")) message.remove_prefix(std::string_view("warning: ").size());
  if (logs_json) return void(std::fputs(json_line_of(message).c_str(), stderr));
  std::fputs(((errors_go_to_terminal() ? erase_line : "") + printable_lines(message)).c_str(), stderr);
}

void warn(const std::string& message) { log("warning: " + message); }

std::string printable_lines(std::string_view text, std::string_view indent) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  std::string out;
  for (const auto line : std::views::split(text, '\n'))
    out.append(indent).append(printable({line.begin(), line.end()})) += '\n';
  return out;
}

void erase_progress() {
  if (errors_go_to_terminal()) std::fputs(erase_line, stderr);
}

void show_progress(const RunProgress& progress, Duration elapsed) {
  if (!errors_go_to_terminal()) return;
  const auto [done, total] = progress.source;
  const double share = total > 0 ? static_cast<double>(done) / static_cast<double>(total) : 0;
  const double rate = static_cast<double>(progress.this_run.read) / std::chrono::duration<double>(elapsed).count();
  std::string line = fmt::format("{} read, {} dead, {}/s", with_commas(progress.this_run.read),
                                 with_commas(progress.this_run.dead), with_commas(std::llround(rate)));
  if (share > 0) {
    line = fmt::format("[{:<16}] {:3.0f}%  {}, {} left", std::string(static_cast<std::size_t>(share * 16), '#'),
                       share * 100, line,
                       duration_text(std::chrono::ceil<std::chrono::seconds>(elapsed * ((1 - share) / share))));
  }
  show_progress(std::move(line));
}

void show_progress(std::string line) {
  if (!errors_go_to_terminal()) return;
  // A line that wraps could not be erased.
  if (winsize window{}; ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 1)
    line = line.substr(0, window.ws_col - 1U);
  std::fputs((erase_line + line).c_str(), stderr);
}

std::string ledger_table(const Ledger& this_run, const Ledger& total, std::string_view run_title) {
  const bool differs = this_run != total;
  std::string out = differs ? fmt::format("  {:<9} {:>13} {:>13}\n", "", run_title, "in all") : "";
  Ledger::for_each_count([&](std::string_view name, auto count) {
    // A run that settles earlier records has lowered `pending`, which the last line tells.
    const std::int64_t own = name == "pending" ? std::max<std::int64_t>(this_run.*count, 0) : this_run.*count;
    const bool is_always_shown = name == "read" || name == "written" || name == "dead";
    if (!is_always_shown && total.*count == 0 && own == 0) return;
    out += fmt::format("  {:<9} {:>13}", name, with_commas(own));
    out += differs ? fmt::format(" {:>13}\n", with_commas(total.*count)) : "\n";
  });
  if (this_run.pending < 0)
    out += fmt::format("  including {} from before\n", count_text(-this_run.pending, "replayed or pending record"));
  return out;
}

std::string groups_table(std::vector<Report::Group> groups) {
  constexpr std::size_t max_shown = 5;
  std::ranges::stable_sort(groups, std::greater(), &Report::Group::count);
  std::string out;
  for (const auto& [cause, count] : groups | std::views::take(max_shown)) {
    out += fmt::format("  {:>9}  {}  {}: {}\n", with_commas(count), cause->group, printable(cause->step),
                       printable(shorten(cause->pattern, 200)));
  }
  if (groups.size() > max_shown) out += "             and more\n";
  return out;
}

}  // namespace bycatch::cli
