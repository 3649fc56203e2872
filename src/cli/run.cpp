#include "cli/dlq.hpp"
#include "cli/signals.hpp"
#include "cli/terminal.hpp"
#include "core/text.hpp"
#include "host/disclosure.hpp"
#include "host/host.hpp"
#include "json/writer.hpp"
#include "steps/fields/step.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

namespace bycatch::cli {
namespace {

/// Calls `take(step, field, count)` for each default that was used.
template <class Take>
void for_each_default(const Report& report, Take take) {
  for (const auto& [step, field, count] : report.defaults_used) {
    if (count > 0 && !field.starts_with(steps::fields::absence_mark)) take(step, field, count);
  }
}

void warn_of_absent_fields(Report report) {
  for (const auto& [step, field, count] : report.defaults_used) {
    if (!field.starts_with(steps::fields::absence_mark) || count == 0 ||
        count < report.entered_by_step[step] - report.dead_by_step[step])
      continue;
    log(fmt::format(
        "warning: {}: no record had `{}`, and other fields were dropped; if it has a new name, add that to `aliases`",
        printable(step), printable(field.substr(1))));
  }
}

std::string summary_json(const Pipeline& pipeline, const Report& report, bool has_spooled_input) {
  Buffer out;
  json::ObjectWriter object(out);
  object.text("name", pipeline.name).text("state", name_of(report.state));
  Ledger::for_each_count([&](const char* name, auto count) { object.integer(name, report.ledger.*count); });
  object.json("this_run", ledger_json(report.this_run));
  json::ObjectWriter defaults(object.key("defaults_used"));
  for_each_default(
      report, [&](const auto& step, const auto& field, auto count) { defaults.integer(step + "." + field, count); });
  defaults.close();
  object.json("spooled_input", has_spooled_input ? "true" : "false");
  if (report.error) object.text("error", host::without_values(*report.error));
  object.close();
  return std::string(out.view()) + "\n";
}

std::string summary_text(const Invocation& invocation, const Pipeline& pipeline, const Report& report,
                         Duration elapsed) {
  const bool had_nothing = report.this_run == Ledger() && report.state == RunState::finished;
  std::string out = fmt::format("{}: {} after {}{}\n", pipeline.name, name_of(report.state), duration_text(elapsed),
                                had_nothing ? ", with no new input" : "");
  out += ledger_table(report.this_run, report.ledger, "this run");

  std::string defaults;
  for_each_default(report, [&](const auto& step, const auto& field, auto count) {
    defaults += fmt::format("  {:>9}  {}: {}\n", with_commas(count), printable(step), printable(field));
  });
  if (!defaults.empty()) out += "\nDefaults used:\n" + defaults;

  std::vector<Report::Group> groups;
  for (const auto& [fingerprint, group] : report.groups) groups.push_back(group);
  if (!groups.empty()) out += "\nCommonest failures:\n" + groups_table(masked(groups, invocation));

  if (report.ledger.dead > 0)
    out += fmt::format("\nTo see the dead letters: {}\n", invocation.command_line("dlq list"));
  if (report.state != RunState::finished && report.state != RunState::failed) {
    out += fmt::format("{}To continue: {}\n", report.ledger.dead > 0 ? "" : "\n", invocation.command_line("run"));
  }
  if (report.state == RunState::finished && report.ledger.pending > 0)
    out += "The pending records wait behind dead letters of their keys. Replay or discard those to let them go on.\n";
  if (report.state == RunState::paused && report.error->type == "error_rate")
    out += "To continue with no pauses, add: --set thresholds.pause=off\n";
  return out;
}

ExitCode exit_code_of(const Report& report, const Invocation& invocation) {
  if (report.state == RunState::failed) return complain_of_run(*report.error, invocation);
  if (report.state == RunState::paused) {
    log("paused: " + report.error->message);
    return paused;
  }
  const Ledger& run = report.this_run;
  // Its dead letters include those of retries and replays from before.
  const bool all_dead = run.read > 0 && run.written + run.filtered == 0 && run.dead >= run.read + run.split;
  return all_dead || (invocation.arguments.strict && run.dead > 0) ? dead_records : ok;
}

}  // namespace

ExitCode run(const Invocation& invocation) {
  const config::Loaded loaded = invocation.load();
  const Pipeline& pipeline = loaded.pipeline;
  const StopSignals& signals = catch_stop_signals();
  Clock clock;
  const Duration start = clock.steady();
  StateFolder folder(invocation.files, loaded.state());
  folder.lock(pipeline.source->membership() != nullptr);

  const bool sink_has_stdout = std::ranges::any_of(pipeline.sinks, &Sink::writes_standard_output);
  const auto on_progress = [&](const RunProgress& progress) {
    // The line would be mixed into records on the same terminal.
    if (!sink_has_stdout || ::isatty(STDOUT_FILENO) == 0) show_progress(progress, clock.steady() - start);
  };
  const auto load_update = [&](const std::string& packed) {
    config::PipelineFile file = config::unpack(packed);
    const std::vector<std::string>& own = invocation.arguments.file.overrides;
    file.overrides.insert(file.overrides.begin(), own.begin(), own.end());
    return config::load(file, invocation.registry, invocation.files).pipeline;
  };
  const Report report = host::run(pipeline, {.folder = folder,
                                             .files = invocation.files,
                                             .notify = warn,
                                             .supervise = !invocation.arguments.no_supervisor,
                                             .drain = &signals.drain,
                                             .cancel = &signals.cancel,
                                             .on_progress = on_progress,
                                             .load_update = load_update});
  erase_progress();

  const bool never_began = report.state == RunState::failed && report.this_run == Ledger();
  if (invocation.arguments.json || !never_began) {
    const bool is_among_json_logs = sink_has_stdout && invocation.arguments.log_format == "json";
    const std::string summary = invocation.arguments.json || is_among_json_logs
                                    ? summary_json(pipeline, report, folder.has_spooled_input())
                                    : summary_text(invocation, pipeline, report, clock.steady() - start);
    sink_has_stdout ? void(std::fputs(summary.c_str(), stderr)) : print(summary);
    flush_output();
  }
  warn_of_absent_fields(report);
  if (folder.has_spooled_input()) log(spool_notice);
  return exit_code_of(report, invocation);
}

}  // namespace bycatch::cli
