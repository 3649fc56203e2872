#include "cli/dlq.hpp"
#include "cli/signals.hpp"
#include "json/texts.hpp"
#include "triage/replay.hpp"
#include "triage/summaries.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace bycatch::cli {
namespace {

using End = triage::Replayed::End;
using Failures = std::vector<triage::FailureCount>;

void write_failures(const Failures& failures, json::ObjectWriter& object) {
  const auto write = [](const triage::FailureCount& failure, json::ObjectWriter& group) {
    write_cause(*failure.cause, group);
    group.integer("count", failure.count)
        .integer("example_id", failure.example_id)
        .text("example_message", failure.example_message);
  };
  object.json("failures", json::objects_text(failures, write));
}

/// The lines that a replay and a dry run have in common.
std::string failures_text(std::string_view title, const Failures& failures, std::int64_t too_large) {
  std::string out;
  if (too_large > 0) out += fmt::format("Left out {} over `limits.record_size`.\n", count_text(too_large, "letter"));
  if (failures.empty()) return out;
  std::vector<Report::Group> groups;
  for (const triage::FailureCount& failure : failures) groups.push_back({failure.cause, failure.count});
  return out + fmt::format("\n{}:\n{}For example, letter {}: {}\n", title, groups_table(groups),
                           failures.front().example_id, printable(shorten(failures.front().example_message, 200)));
}

config::Loaded load_file(const Invocation& invocation) {
  if (invocation.is_given_state_folder())
    fatal(usage_error, "this needs the pipeline's steps: give its file in place of its state folder");
  return invocation.load();
}

bool is_current(const Invocation& invocation, const std::string& config_hash) {
  return invocation.is_given_state_folder() ||
         config::is_config_of(invocation.arguments.file, invocation.files, config_hash);
}

/// A replay would pass the input of a Python function to the sink as if the function had run, and call that a fix.
void refuse_unknown_functions(const Invocation& invocation, triage::Desk& desk) {
  if (invocation.arguments.dlq.without_their_step || invocation.is_given_state_folder() ||
      !desk.database().integer("SELECT 1 FROM streams WHERE partition = 'import:memory'")) {
    return;
  }
  const Chain chain = invocation.load().pipeline.chain;
  const triage::Filter filter = filter_of(invocation.arguments);
  for (const triage::Group& group : triage::groups_of(desk, desk.select(filter, triage::Desk::Letters::at_rest))) {
    const detail::Failed& failed = group.example.failed;
    if (failed.stream->partition != "import:memory" || chain.stage_named(failed.cause->step)) continue;
    fatal(usage_error,
          fmt::format("{} failed in a program's step `{}`, which this file does not have and a replay would not run\n"
                      "  give them to that program with Pipeline.dead_letters(), or select others with --step\n"
                      "  if the file's steps now do that work, add --without-their-step",
                      count_text(group.count, "letter"), printable(failed.cause->step)));
  }
}

void print_dry_run(const triage::DryReplay& result, std::int64_t replaying) {
  print_object([&](json::ObjectWriter& object) {
    object.json("dry_run", "true")
        .integer("selected", result.selected)
        .integer("would_fix", result.would_fix)
        .integer("would_fail", result.would_fail)
        .integer("too_large", result.too_large)
        .integer("replaying", replaying)
        .integer("unchecked", result.unchecked)
        .json("unchecked_steps", json::array_text(result.unchecked_steps, json::string_text));
    write_failures(result.failures, object);
  });
}

ExitCode dry_run(const Invocation& invocation, triage::Desk& desk) {
  const triage::DryReplay result =
      triage::dry_replay(desk, filter_of(invocation.arguments), load_file(invocation).pipeline);
  const std::int64_t replaying = warn_of_replaying(invocation, desk, filter_of(invocation.arguments));
  if (invocation.arguments.json) {
    print_dry_run(result, replaying);
  } else {
    print(fmt::format("A replay would fix {} of {}; {} would fail again. Nothing was written.\n",
                      with_commas(result.would_fix), count_text(result.selected, "dead letter"),
                      with_commas(result.would_fail)));
    if (!result.unchecked_steps.empty()) {
      print(fmt::format(
          "Not checked, since nothing outside was called: {}. {} of those that passed may still fail there.\n",
          fmt::join(result.unchecked_steps, ", "), with_commas(result.unchecked)));
    }
    print(failures_text("How they would fail", result.failures, result.too_large));
  }
  flush_output();
  if (const auto running = triage::running_config(desk); running && !is_current(invocation, *running))
    log("The running pipeline does not have these steps yet. To give it them: " + invocation.command_line("update"));
  return invocation.arguments.strict && result.would_fail > 0 ? dead_records : ok;
}

void print_result(const Invocation& invocation, const triage::Replayed& result) {
  const sql::ReplayProgress& letters = result.letters;
  if (invocation.arguments.json) {
    constexpr std::array states = {"finished", "drained", "paused", "failed"};
    print_object([&](json::ObjectWriter& object) {
      object.text("state", states.at(std::to_underlying(result.end)))
          .json("resumed", result.was_resumed ? "true" : "false")
          .integer("selected", letters.chosen)
          .integer("fixed", letters.fixed)
          .integer("failed", result.failed)
          .integer("pending", letters.unsettled)
          .integer("too_large", letters.too_large)
          .integer("other_pending", result.other_pending);
      write_failures(result.failures, object);
    });
    return;
  }
  if (result.was_resumed) print("This continues an unfinished replay of the same selection.\n");
  print(letters.chosen == 0 ? "There is nothing to replay.\n"
                            : fmt::format("Fixed {} of {}; {} failed again.\n", with_commas(letters.fixed),
                                          count_text(letters.chosen, "dead letter"), with_commas(result.failed)));
  if (letters.unsettled > 0)
    print(fmt::format("Still queued: {}. The pipeline's run, or this command again, finishes them.\n",
                      with_commas(letters.unsettled)));
  if (result.other_pending > 0) {
    print(fmt::format("It did not wait for {}. To finish those: {}\n",
                      count_text(result.other_pending, "other pending record"), invocation.command_line("run")));
  }
  print(failures_text("How they failed", result.failures, letters.too_large));
}

triage::Replayed carry_out(const Invocation& invocation, triage::Desk& desk) {
  const Arguments& arguments = invocation.arguments;
  const triage::Filter filter = required_filter_of(arguments, "replay");
  StopSignals& signals = catch_stop_signals();
  const auto on_progress = [](const sql::ReplayProgress& now) {
    show_progress(fmt::format("{} of {} replayed, {} fixed{}", with_commas(now.chosen - now.queued),
                              with_commas(now.chosen), with_commas(now.fixed),
                              now.unsettled > now.queued
                                  ? fmt::format(", {} waiting to be retried", with_commas(now.unsettled - now.queued))
                                  : ""));
  };
  try {
    return triage::replay(
        desk, filter,
        {.rate = arguments.dlq.rate,
         .since_text = arguments.since,
         .load = [&] { return load_file(invocation).pipeline; },
         .is_current =
             [&](const std::string& hash) { return arguments.dlq.running_steps || is_current(invocation, hash); },
         .supervise = true,
         .drain = &signals.drain,
         .cancel = &signals.cancel,
         .on_progress = on_progress});
  } catch (const Exception& exception) {
    if (exception.error().type != triage::stale_steps) throw;
    fatal(usage_error,
          fmt::format("{}\n  to give it the file's: {}\n  to replay through those that it has, add --running-steps",
                      exception.what(), invocation.command_line("update")));
  }
}

ExitCode cancel_replays(const Invocation& invocation, triage::Desk& desk) {
  if (filter_of(invocation.arguments).narrows() || invocation.arguments.limit >= 0)
    fatal(usage_error, "--cancel takes back every queued letter, so it takes no selection");
  const triage::Cancelled result = triage::cancel_replays(desk);
  if (invocation.arguments.json) {
    print_object([&](json::ObjectWriter& object) {
      object.integer("cancelled", result.given_back).integer("under_way", result.under_way);
    });
    return ok;
  }
  print(fmt::format("Took back {}.\n", count_text(result.given_back, "queued letter")));
  if (result.under_way > 0)
    print(fmt::format("Under way already, and not taken back: {}.\n", with_commas(result.under_way)));
  return ok;
}

}  // namespace

ExitCode dlq_replay(const Invocation& invocation) {
  triage::Desk desk = desk_of(invocation);
  if (invocation.arguments.dlq.cancel) return cancel_replays(invocation, desk);
  refuse_unknown_functions(invocation, desk);
  if (invocation.arguments.dlq.dry_run) return dry_run(invocation, desk);
  const triage::Replayed result = carry_out(invocation, desk);
  erase_progress();
  if (result.letters.unsettled == 0) warn_of_replaying(invocation, desk, filter_of(invocation.arguments));
  print_result(invocation, result);
  flush_output();
  if (result.end == End::failed) return complain_of_run(result.error.value(), invocation);
  if (result.end == End::paused) {
    log("paused: " + result.error.value().message);
    if (triage::running_config(desk))
      log("The replay goes on when the pipeline does: " + invocation.command_line("resume"));
    return paused;
  }
  return invocation.arguments.strict && result.failed > 0 ? dead_records : ok;
}

}  // namespace bycatch::cli
