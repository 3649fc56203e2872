// The commands that show letters one by one.

#include "cli/dlq.hpp"
#include "core/calendar.hpp"
#include "json/headers.hpp"
#include "triage/export.hpp"
#include "triage/pointer.hpp"

#include <fmt/format.h>

namespace bycatch::cli {
namespace {

using triage::Pointer;

constexpr std::size_t max_text_shown = 4096;
constexpr std::size_t max_hex_shown = 512;
constexpr std::size_t hex_row = 16;
/// A line that is pointed at must not wrap.
constexpr std::size_t pointed_width = 100;

std::string hex_dump(std::string_view bytes, const std::optional<Pointer>& pointer) {
  const std::size_t fault = pointer ? pointer->offset : 0;
  const std::size_t start = fault < max_hex_shown ? 0 : (fault - max_hex_shown / 2) / hex_row * hex_row;
  std::string out = start > 0 ? "  ...\n" : "";
  for (std::size_t at = start; at < std::min(bytes.size(), start + max_hex_shown); at += hex_row) {
    std::string digits;
    std::string letters;
    for (const char c : bytes.substr(at, hex_row)) {
      digits += fmt::format("{:02x} ", static_cast<unsigned char>(c));
      letters += c >= ' ' && c <= '~' ? c : '.';
    }
    out += fmt::format("  {:08x}  {:<48} |{}|\n", at, digits, letters);
    if (pointer && fault / hex_row == at / hex_row) out += std::string(12 + 3 * (fault - at), ' ') + "^^\n";
  }
  return bytes.size() > start + max_hex_shown ? out + "  ...\n" : out;
}

std::string pointed_line(std::string_view text, const Pointer& pointer) {
  std::size_t start = text.size() <= pointed_width ? 0 : pointer.offset - std::min(pointer.offset, pointed_width / 2);
  while (start > 0 && is_utf8_continuation(text[start])) --start;
  const std::string line = (start > 0 ? "..." : "") + shorten(text.substr(start), pointed_width);
  const std::size_t offset = pointer.offset - start + (start > 0 ? 3 : 0);
  return fmt::format("  {}\n  {}\n", printable(line),
                     underline(line, offset, std::min(pointer.length, line.size() - offset)));
}

std::string section(std::string_view title, std::string_view bytes, std::uint64_t size,
                    std::optional<Pointer> pointer) {
  const bool as_text = is_text(size > bytes.size() ? shorten(bytes, bytes.size() - 4) : bytes);
  std::string out = fmt::format("\n{}, {}{}:\n", title, count_text(static_cast<std::int64_t>(size), "byte"),
                                size > (as_text ? max_text_shown : max_hex_shown) ? " (--json gives all of it)" : "");
  if (!as_text) return out + hex_dump(bytes, pointer);
  if (!pointer || size > pointed_width) out += "  " + printable(shorten(bytes, max_text_shown)) + "\n";
  if (pointer && size > pointed_width) out += fmt::format("\nAt byte {}:\n", pointer->offset + 1);
  return pointer ? out + pointed_line(bytes, *pointer) : out;
}

std::string contents_of(const Letter& letter) {
  const detail::Failed& failed = letter.failed;
  const std::optional<Pointer> pointer = triage::point_at_fault(letter);
  const auto in = [&](Pointer::Part part) { return pointer && pointer->part == part ? pointer : std::nullopt; };
  const std::size_t needed = max_text_shown + 8 + (pointer ? pointer->offset : 0);
  std::string out = section(letter.edit ? "The original record" : "The record", record_bytes(failed, needed),
                            record_size(failed), in(Pointer::Part::record));
  if (letter.edit) out += section("As edited", *letter.edit, letter.edit->size(), in(Pointer::Part::edit));
  if (failed.element)
    out += section("What the step received", *failed.element, failed.element->size(), in(Pointer::Part::element));
  return letter.is_redacted ? out + "\nSome values are redacted; --reveal shows them.\n" : out;
}

std::string details_of(const Letter& letter, const std::string& pipeline_name) {
  const detail::Failed& failed = letter.failed;
  const detail::Cause& cause = *failed.cause;
  std::string out = fmt::format("Dead letter {} of {}\n", letter.id, pipeline_name);
  const auto add = [&](std::string_view label, std::string_view text) {
    if (text.find_first_not_of('\n') == std::string_view::npos) return;
    out += fmt::format("  {:<11}", label) + printable_lines(text, std::string(13, ' ')).substr(13);
  };
  add("error", failed.message);
  add("type", fmt::format("{} ({}, {})", cause.type, name_of(cause.category), cause.reason));
  add("step", cause.step);
  add("raised at", cause.trace);
  add("group", cause.group);
  add("source", place_of(failed));
  if (const auto& envelope = failed.rare().envelope) {
    add("key", printable(envelope->key.value_or("")));
    add("headers", envelope->headers.empty() ? "" : json::headers_json(envelope->headers));
  }
  add("failed at", format_utc(failed.failed_at));
  if (failed.retry_count > 0)
    add("retries", fmt::format("{}, since {}", failed.retry_count, format_utc(failed.first_seen_at)));
  if (letter.edited_at) add("edited at", format_utc(*letter.edited_at));
  if (letter.resolved_at)
    add("resolved", fmt::format("{}, {}", format_utc(*letter.resolved_at), letter.resolution.value_or("")));
  return out + contents_of(letter);
}

std::string summary_of(const Letter& letter) {
  const detail::Failed& failed = letter.failed;
  const std::string state = letter.resolution.value_or(letter.edit ? "edited" : "");
  return fmt::format("{:>6}  {}  {}: {}{}\n        {}\n", letter.id, place_of(failed), printable(failed.cause->step),
                     printable(shorten(failed.message, 200)), state.empty() ? "" : " (" + state + ")",
                     excerpt_of(letter));
}

}  // namespace

ExitCode dlq_export(const Invocation& invocation) {
  const bool as_csv = invocation.arguments.dlq.format == "csv";
  if (as_csv && invocation.arguments.json) fatal(usage_error, "--json cannot stand beside --format csv");
  const triage::Filter filter = filter_of(invocation.arguments);
  triage::Desk desk = desk_of(invocation);
  triage::LetterTable table;
  Buffer row;
  if (as_csv) print(table.header());
  desk.for_each(filter, [&](const Letter& letter) {
    if (as_csv) {
      row.clear();
      table.write(letter, desk.pipeline_name(), row);
      print(row.view());
    } else {
      print_json(letter, desk.pipeline_name());
    }
    return true;
  });
  return ok;
}

ExitCode dlq_list(const Invocation& invocation) {
  if (invocation.arguments.json) return dlq_export(invocation);
  const triage::Filter filter = filter_of(invocation.arguments);
  const bool is_paged = !filter.selection.limit && !invocation.arguments.all;
  std::int64_t shown = 0;
  std::int64_t first_id = 0;
  std::int64_t last_id = 0;
  bool has_more = false;
  desk_of(invocation).for_each(filter, [&](const Letter& letter) {
    has_more = is_paged && shown == page_size;
    if (has_more) return false;
    if (shown++ == 0) first_id = letter.id;
    last_id = letter.id;
    print(summary_of(letter));
    return true;
  });
  flush_output();
  if (shown == 0) {
    log(filter.selection.with_resolved ? "No dead letters match." : "No open dead letters match.");
  } else {
    log(fmt::format("\n{}To see one in full: {} {}",
                    has_more ? fmt::format("There are more; --after {} lists the next, and --all all.\n", last_id) : "",
                    invocation.command_line("dlq show"), first_id));
  }
  return ok;
}

ExitCode dlq_show(const Invocation& invocation) {
  triage::Desk desk = desk_of(invocation);
  const std::int64_t id = invocation.arguments.dlq.id.value();
  const std::optional<Letter> letter = desk.find(id);
  if (!letter) fatal(usage_error, fmt::format("there is no dead letter {}", id));
  invocation.arguments.json ? print_json(*letter, desk.pipeline_name())
                            : print(details_of(*letter, desk.pipeline_name()));
  return ok;
}

}  // namespace bycatch::cli
