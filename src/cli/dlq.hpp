#pragma once

// What the `dlq` commands share.

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "triage/desk.hpp"

namespace bycatch::cli {

inline constexpr std::int64_t page_size = 20;

triage::Desk desk_of(const Invocation& invocation);
triage::Filter filter_of(const Arguments& arguments);
/// For a command that changes letters: it throws unless there is a selection or `--all`.
triage::Filter required_filter_of(const Arguments& arguments, std::string_view command);
/// Warns of the letters that a command passes over since they are being replayed, and returns how many.
std::int64_t warn_of_replaying(const Invocation& invocation, triage::Desk& desk, const triage::Filter& filter);
std::optional<Duration> span_of(const std::string& text);

/// With `redact`, the causes as their letters show them: a message without its numbers may still hold a name.
std::vector<Report::Group> masked(std::vector<Report::Group> groups, const Invocation& invocation);

/// The beginning of the record, or of its edit, on one line.
std::string excerpt_of(const Letter& letter);
/// Adds the members that name a group.
void write_cause(const detail::Cause& cause, json::ObjectWriter& object);

}  // namespace bycatch::cli
