// The commands that add, change and remove letters.

#include "cli/dlq.hpp"
#include "cli/editor.hpp"
#include "formats/splitter.hpp"
#include "triage/changes.hpp"
#include "triage/import.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace bycatch::cli {
namespace {

/// Prints `{"NAME": count}`, or the text.
void report_count(const Invocation& invocation, const char* name, std::int64_t count, const std::string& text) {
  invocation.arguments.json ? print_object([&](json::ObjectWriter& object) { object.integer(name, count); })
                            : print(text + "\n");
}

/// Without what editors put around a text.
std::string as_record(std::string text) {
  if (text.starts_with(formats::byte_order_mark)) text.erase(0, formats::byte_order_mark.size());
  if (text.ends_with('\n')) text.resize(text.size() - (text.ends_with("\r\n") ? 2 : 1));
  return text;
}

std::string new_record(const Invocation& invocation, triage::Desk& desk, std::int64_t id) {
  const Arguments& arguments = invocation.arguments;
  if (arguments.dlq.record) return *arguments.dlq.record;
  if (!arguments.input.empty()) return as_record(read_whole(invocation.files, arguments.input));
  const std::string piped = ::isatty(STDIN_FILENO) == 0 ? read_whole(invocation.files, "-") : "";
  if (!piped.empty()) return as_record(piped);
  return as_record(edit_in_editor(invocation.files, desk.folder().path(), triage::bytes_to_edit(desk, id) + "\n"));
}

ExitCode edit_one(const Invocation& invocation, triage::Desk& desk, std::int64_t id) {
  std::string record = new_record(invocation, desk, id);
  if (trim(record).empty() && !invocation.arguments.dlq.record)
    fatal(usage_error, "the new record is empty, so nothing was changed");
  const bool is_changed = triage::edit(desk, id, std::move(record));
  report_count(invocation, "edited", is_changed ? 1 : 0,
               is_changed ? fmt::format("Edited dead letter {0}.\nTo replay it: {1} --id {0}", id,
                                        invocation.command_line("dlq replay"))
                          : "The record is as it was.");
  return ok;
}

triage::Rewrite rewrite_of(const Arguments& arguments) {
  triage::Rewrite rewrite{.record = arguments.expression, .removals = arguments.dlq.removals};
  for (const std::string& assignment : arguments.dlq.fields) {
    const std::size_t equals = assignment.find('=');
    if (equals == 0 || equals == std::string::npos)
      fatal(usage_error, "--field takes NAME=EXPR, such as amount=record.total");
    rewrite.fields.emplace_back(trim(assignment.substr(0, equals)), assignment.substr(equals + 1));
  }
  return rewrite;
}

ExitCode edit_by_rules(const Invocation& invocation, triage::Desk& desk, const triage::Filter& filter) {
  const Arguments& arguments = invocation.arguments;
  warn_of_replaying(invocation, desk, filter);
  std::int64_t shown = 0;
  const auto preview = [&](const Letter& letter) {
    if (!arguments.json && shown++ < page_size) print(fmt::format("{:>6}  {}\n", letter.id, excerpt_of(letter)));
  };
  const triage::Edited result =
      triage::edit_all(desk, filter, rewrite_of(arguments),
                       arguments.dlq.dry_run ? std::function<void(const Letter&)>(preview) : nullptr);
  std::int64_t failed = 0;
  for (const auto& [error, count] : result.errors) {
    failed += count;
    log(fmt::format("warning: the rules failed on {}: {}", count_text(count, "letter"), error));
  }
  if (arguments.json) {
    print_object([&](json::ObjectWriter& object) {
      object.integer(arguments.dlq.dry_run ? "would_edit" : "edited", result.edited)
          .integer("unchanged", result.unchanged)
          .integer("failed", failed);
    });
  } else {
    print(fmt::format(
        "{} {}{}.\n", arguments.dlq.dry_run ? "Would edit" : "Edited", count_text(result.edited, "dead letter"),
        result.unchanged + failed > 0 ? fmt::format(", leaving {} as before", with_commas(result.unchanged + failed))
                                      : ""));
  }
  return failed > 0 && result.edited == 0 ? bad_usage : ok;
}

/// An import may be the first thing that a pipeline does.
void create_store(const Invocation& invocation) {
  StateFolder folder(invocation.files, invocation.state());
  if (folder.connect()) return;
  const config::Loaded loaded = invocation.load();
  folder.lock();
  Clock clock;
  folder.open_to_write(loaded.pipeline.name, clock);
  triage::save_policy(*folder.connect(), loaded.letters, loaded.pipeline.limits);
}

}  // namespace

ExitCode dlq_edit(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  const triage::Filter filter = required_filter_of(arguments, "edit");
  triage::Desk desk = desk_of(invocation);
  if (arguments.dlq.undo) {
    warn_of_replaying(invocation, desk, filter);
    const std::int64_t count = triage::undo_edits(desk, filter);
    report_count(invocation, "undone", count, fmt::format("Took back {}.", count_text(count, "edit")));
    return ok;
  }
  if (!arguments.expression.empty() || !arguments.dlq.fields.empty() || !arguments.dlq.removals.empty())
    return edit_by_rules(invocation, desk, filter);
  if (filter.selection.ids.size() != 1 || arguments.dlq.dry_run)
    fatal(usage_error,
          "give one letter's ID, or say how to change them: --field NAME=EXPR, --remove NAME or --expr EXPR");
  return edit_one(invocation, desk, filter.selection.ids.front());
}

ExitCode dlq_discard(const Invocation& invocation) {
  const triage::Filter filter = required_filter_of(invocation.arguments, "discard");
  triage::Desk desk = desk_of(invocation);
  const std::int64_t count = triage::discard(desk, filter);
  const std::int64_t replaying = warn_of_replaying(invocation, desk, filter);
  if (invocation.arguments.json) {
    print_object(
        [&](json::ObjectWriter& object) { object.integer("discarded", count).integer("replaying", replaying); });
  } else {
    print(fmt::format("Discarded {}.\n", count_text(count, "dead letter")));
  }
  return ok;
}

ExitCode dlq_purge(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  const bool has_age = !arguments.dlq.older_than.empty();
  const std::optional<Duration> age = has_age ? span_of(arguments.dlq.older_than) : Duration();
  if (!age) fatal(usage_error, "--older-than takes a span such as 12h or 30d");
  const triage::Filter filter = has_age ? filter_of(arguments) : required_filter_of(arguments, "purge");
  triage::Desk desk = desk_of(invocation);
  const triage::Purged purged = triage::purge(desk, filter, *age);
  if (purged.not_forwarded > 0)
    log(fmt::format("warning: kept {} that a run has yet to forward",
                    count_text(purged.not_forwarded, "resolved letter")));
  report_count(invocation, "purged", purged.deleted,
               fmt::format("Deleted {}.", count_text(purged.deleted, "resolved letter")));
  return ok;
}

ExitCode dlq_import(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  triage::ImportFile source{arguments.input, arguments.dlq.format, arguments.dlq.encoding, arguments.dlq.skip_rows};
  const std::optional<LetterFeed> feed = config::find_letter_feed(arguments.file, invocation.files, arguments.input);
  if (feed) {
    source = {.path = arguments.input, .format = "json", .fetch = feed->fetch};
  } else if (arguments.input != "-" && !invocation.files.info(arguments.input)) {
    fatal(usage_error, "there is no file " + arguments.input);
  }
  create_store(invocation);
  triage::Desk desk = desk_of(invocation);
  std::int64_t named = 0;
  std::set<std::int64_t> refused;
  const triage::Imported result = triage::import_file(desk, source, [&](std::int64_t line, const std::string& why) {
    if (named++ < page_size) log(fmt::format("{}:{}: {}", arguments.input, line, why));
    if (feed) refused.insert(line);
  });
  if (feed) feed->settle(refused);
  if (arguments.json) {
    print_object([&](json::ObjectWriter& object) {
      object.integer("imported", result.added)
          .integer("known", result.known)
          .integer("resolved", result.resolved)
          .integer("bad", result.bad);
    });
  } else {
    print(fmt::format("Imported {}.\n", count_text(result.added, "dead letter")));
    if (result.known > 0)
      print(fmt::format("Left out {} that the store has had already.\n", with_commas(result.known)));
    if (result.resolved > 0) print(fmt::format("Left out {} marked as resolved.\n", with_commas(result.resolved)));
  }
  flush_output();
  if (result.bad == 0) return ok;
  fatal(usage_error,
        fmt::format("{} could not be imported\n  {}", count_text(result.bad, feed ? "message" : "row"),
                    feed ? "they stay where they are" : "mend the file and import it again; no letter is added twice"));
}

}  // namespace bycatch::cli
