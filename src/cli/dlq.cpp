#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "core/calendar.hpp"
#include "core/text.hpp"
#include "store/state_folder.hpp"

#include <fmt/format.h>

namespace bycatch::cli {
namespace {

constexpr std::int64_t page_size = 20;

Selection filter_of(const Arguments& arguments) {
  Selection filter = arguments.filter;
  if (arguments.limit >= 0) filter.limit = arguments.limit;
  if (arguments.since.empty()) return filter;
  if (const auto time = parse_iso_time(arguments.since)) {
    filter.since = time->instant().time();
  } else if (const auto span = Setting{.kind = Setting::Kind::scalar, .text = arguments.since}.duration()) {
    filter.since = Clock().now() - *span;
  } else {
    fatal(usage_error, "--since takes a time such as 2024-01-31T08:00Z, or a span such as 30m or 7d");
  }
  return filter;
}

/// Calls `take(letter, pipeline name)` for each match, and returns how many there were.
template <class Take>
std::int64_t for_each_letter(const Invocation& invocation, const Selection& filter, Take take) {
  const auto store = StateFolder(invocation.files, invocation.state_dir()).open_to_read();
  if (!store) return 0;
  const std::string name = store->status(0).name;
  std::int64_t count = 0;
  store->for_each_letter(filter, [&](const Letter& letter) {
    ++count;
    take(letter, name);
  });
  return count;
}

/// The beginning of a record, and its whole size.
std::pair<std::string, std::uint64_t> beginning_of(const detail::Failed& failed, std::size_t max_bytes) {
  const auto& blob = failed.rare().blob;
  if (!blob) return {failed.raw.substr(0, max_bytes + 1), failed.raw.size()};
  std::string bytes;
  blob->read([&](std::string_view piece) { bytes += piece.substr(0, max_bytes + 1 - bytes.size()); });
  return {bytes, blob->size()};
}

std::string place_of(const detail::Failed& failed) {
  return fmt::format("{}:{}", printable(failed.stream->topic), failed.position);
}

std::string details_of(const Letter& letter, const std::string& pipeline_name) {
  const detail::Failed& failed = letter.failed;
  const detail::Cause& cause = *failed.cause;
  std::string out = fmt::format("Dead letter {} of {}\n", letter.id, pipeline_name);
  const auto add = [&](std::string_view label, std::string_view text) {
    if (!text.empty()) out += fmt::format("  {:<11}", label) + printable_lines(text, std::string(13, ' ')).substr(13);
  };
  add("error", failed.message);
  add("type", fmt::format("{} ({}, {})", cause.type, name_of(cause.category), cause.reason));
  add("step", cause.step);
  add("raised at", cause.trace);
  add("group", cause.group);
  add("source", place_of(failed));
  if (const auto& envelope = failed.rare().envelope) {
    add("key", printable(envelope->key.value_or("")));
    add("headers", envelope->headers.empty() ? "" : headers_json(envelope->headers));
  }
  add("failed at", format_utc(failed.failed_at));
  if (failed.retry_count > 0)
    add("retries", fmt::format("{}, since {}", failed.retry_count, format_utc(failed.first_seen_at)));
  if (letter.resolved_at)
    add("resolved", fmt::format("{}, {}", format_utc(*letter.resolved_at), letter.resolution.value_or("")));

  constexpr std::size_t max_shown = 4096;
  const auto [bytes, size] = beginning_of(failed, max_shown);
  out += fmt::format("\nThe record, {}{}:\n  {}\n", count_text(static_cast<std::int64_t>(size), "byte"),
                     size > max_shown ? " (--json gives all of it)" : "", printable(shorten(bytes, max_shown)));
  if (failed.element)
    out += fmt::format("\nWhat the step received:\n  {}\n", printable(shorten(*failed.element, max_shown)));
  return out;
}

}  // namespace

ExitCode dlq_export(const Invocation& invocation) {
  for_each_letter(invocation, filter_of(invocation.arguments), print_json);
  return ok;
}

ExitCode dlq_list(const Invocation& invocation) {
  if (invocation.arguments.json) return dlq_export(invocation);
  Selection filter = filter_of(invocation.arguments);
  const bool is_paged = !filter.limit && !invocation.arguments.all;
  if (is_paged) filter.limit = page_size + 1;

  std::int64_t shown = 0;
  std::int64_t first_id = 0;
  const std::int64_t found = for_each_letter(invocation, filter, [&](const Letter& letter, const std::string&) {
    if (is_paged && shown == page_size) return;
    if (shown++ == 0) first_id = letter.id;
    const detail::Failed& failed = letter.failed;
    print(fmt::format("{:>6}  {}  {}: {}{}\n        {}\n", letter.id, place_of(failed), printable(failed.cause->step),
                      printable(shorten(failed.message, 200)), letter.resolution ? " (" + *letter.resolution + ")" : "",
                      printable(shorten(beginning_of(failed, 110).first, 110))));
  });
  flush_output();
  if (found == 0) {
    log("No open dead letters match.");
  } else {
    log(fmt::format("\n{}To see one in full: {} {}", found > shown ? "There are more; --all lists them.\n" : "",
                    invocation.command_line("dlq show"), first_id));
  }
  return ok;
}

ExitCode dlq_show(const Invocation& invocation) {
  const Selection filter{.ids = invocation.arguments.filter.ids, .with_resolved = true};
  const auto found = for_each_letter(invocation, filter, [&](const Letter& letter, const std::string& name) {
    invocation.arguments.json ? print_json(letter, name) : print(details_of(letter, name));
  });
  if (found == 0) fatal(usage_error, fmt::format("there is no dead letter {}", filter.ids.front()));
  return ok;
}

}  // namespace bycatch::cli
