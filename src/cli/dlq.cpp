#include "cli/dlq.hpp"

#include "core/calendar.hpp"
#include "triage/replay.hpp"

#include <fmt/format.h>

namespace bycatch::cli {

triage::Desk desk_of(const Invocation& invocation) {
  return {invocation.files,
          invocation.state(),
          {.redactions = invocation.is_given_state_folder()
                             ? triage::Redactions()
                             : config::redactions_of(invocation.arguments.file, invocation.files),
           .reveal = invocation.arguments.reveal,
           .notify = warn}};
}

std::optional<Duration> span_of(const std::string& text) {
  return Setting{.kind = Setting::Kind::scalar, .text = text}.duration();
}

triage::Filter filter_of(const Arguments& arguments) {
  triage::Filter filter{arguments.filter, arguments.dlq.where, arguments.dlq.after_id};
  Selection& selection = filter.selection;
  if (arguments.dlq.id) selection.ids.push_back(*arguments.dlq.id);
  if (arguments.limit >= 0) selection.limit = arguments.limit;
  if (arguments.since.empty()) return filter;
  if (const auto time = parse_iso_time(arguments.since)) {
    selection.since = time->instant().time();
  } else if (const auto span = span_of(arguments.since)) {
    selection.since = Clock().now() - *span;
  } else {
    fatal(usage_error, "--since takes a time such as 2024-01-31T08:00Z, or a span such as 30m or 7d");
  }
  return filter;
}

triage::Filter required_filter_of(const Arguments& arguments, std::string_view command) {
  triage::Filter filter = filter_of(arguments);
  if (!filter.narrows() && !arguments.all) {
    fatal(usage_error, fmt::format("say which letters to {}: --id, --group, --step, --category, --since or --where, or "
                                   "else --all",
                                   command));
  }
  return filter;
}

std::int64_t warn_of_replaying(const Invocation& invocation, triage::Desk& desk, const triage::Filter& filter) {
  const std::int64_t count = triage::count_replaying(desk, filter);
  if (count > 0) {
    log(fmt::format("warning: passed over {} that a replay has queued\n  to take them back: {} --cancel",
                    count_text(count, "letter"), invocation.command_line("dlq replay")));
  }
  return count;
}

std::vector<Report::Group> masked(std::vector<Report::Group> groups, const Invocation& invocation) {
  triage::Desk desk = desk_of(invocation);
  if (!desk.redactor().is_on()) return groups;
  for (Report::Group& group : groups) {
    const triage::Filter filter{{.group = group.cause->group, .limit = 1}};
    detail::Cause cause = *group.cause;
    cause.pattern = cause.type;
    desk.for_each(filter, [&](const Letter& letter) {
      cause = *letter.failed.cause;
      return false;
    });
    group.cause = std::make_shared<detail::Cause>(std::move(cause));
  }
  return groups;
}

std::string excerpt_of(const Letter& letter) {
  constexpr std::size_t max_bytes = 110;
  return printable(shorten(letter.edit ? *letter.edit : record_bytes(letter.failed, max_bytes + 1), max_bytes));
}

void write_cause(const detail::Cause& cause, json::ObjectWriter& object) {
  object.text("group", cause.group)
      .text("step", cause.step)
      .text("category", name_of(cause.category))
      .text("reason", cause.reason)
      .text("error_type", cause.type)
      .text("pattern", cause.pattern);
}

}  // namespace bycatch::cli
