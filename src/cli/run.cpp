#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "core/text.hpp"
#include "json/writer.hpp"
#include "store/state_folder.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace bycatch::cli {
namespace {

std::atomic<bool> drain_requested = false;

/// The first signal drains. A second one, or a drain that takes too long, ends the process, which is as safe as any
/// crash.
void drain_on_signals() {
  constexpr unsigned drain_limit_seconds = 20;
  std::signal(SIGALRM, [](int) {
    constexpr std::string_view message =
        "error: a read or a write is blocked, so the drain gave up; the next run continues from the last commit\n";
    [[maybe_unused]] const auto written = ::write(STDERR_FILENO, message.data(), message.size());
    ::_exit(fatal_error);
  });
  struct sigaction action{};
  action.sa_handler = [](int) {
    drain_requested = true;
    ::alarm(drain_limit_seconds);
    std::signal(SIGINT, SIG_DFL);
    std::signal(SIGTERM, SIG_DFL);
  };
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
  // These become errors of the write, which name their cause.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

/// Calls `take(step, field, count)` for each default that was used.
template <class Take>
void for_each_default(const Pipeline& pipeline, const Report& report, Take take) {
  std::size_t index = 0;
  for (const Step& step : pipeline.chain.steps) {
    for (const std::string& field : step.counters) {
      if (index < report.counters.size() && report.counters[index] > 0) take(step.name, field, report.counters[index]);
      ++index;
    }
  }
}

std::string summary_json(const Pipeline& pipeline, const Report& report, bool has_spooled_input) {
  Buffer out;
  json::ObjectWriter object(out);
  object.text("name", pipeline.name).text("state", name_of(report.state));
  Ledger::for_each_count([&](const char* name, auto count) { object.integer(name, report.ledger.*count); });
  object.json("this_run", ledger_json(report.this_run));
  json::ObjectWriter defaults(object.key("defaults_used"));
  for_each_default(pipeline, report, [&](const auto& step, const auto& field, auto count) {
    defaults.integer(step + "." + field, count);
  });
  defaults.close();
  object.json("spooled_input", has_spooled_input ? "true" : "false");
  if (report.error) object.text("error", report.error->message);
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
  for_each_default(pipeline, report, [&](const auto& step, const auto& field, auto count) {
    defaults += fmt::format("  {:>9}  {}: {}\n", with_commas(count), printable(step), printable(field));
  });
  if (!defaults.empty()) out += "\nDefaults used:\n" + defaults;

  std::vector<Report::Group> groups;
  for (const auto& [fingerprint, group] : report.groups) groups.push_back(group);
  if (!groups.empty()) out += "\nCommonest failures:\n" + groups_table(groups);

  if (report.ledger.dead > 0)
    out += fmt::format("\nTo see the dead letters: {}\n", invocation.command_line("dlq list"));
  if (report.state == RunState::paused || report.state == RunState::drained) {
    out += fmt::format("{}To continue: {}\n", report.ledger.dead > 0 ? "" : "\n", invocation.command_line("run"));
  }
  if (report.state == RunState::paused) out += "To continue with no pauses, add: --set thresholds.pause=off\n";
  return out;
}

ExitCode exit_code_of(const Report& report, bool strict) {
  if (report.state == RunState::failed) return complain(*report.error);
  if (report.state == RunState::paused) {
    log("paused: " + report.error->message);
    return paused;
  }
  const Ledger& run = report.this_run;
  const bool all_dead = run.read > 0 && run.dead >= run.read + run.split;
  return all_dead || (strict && run.dead > 0) ? dead_records : ok;
}

}  // namespace

ExitCode run(const Invocation& invocation) {
  const config::Loaded loaded = invocation.load();
  const Pipeline& pipeline = loaded.pipeline;
  drain_on_signals();
  Clock clock;
  const Duration start = clock.steady();
  StateFolder folder(invocation.files, loaded.state_dir);
  folder.lock();
  const auto store = folder.open_to_write(pipeline.name, clock);

  const bool sink_has_stdout = std::ranges::any_of(pipeline.sinks, &Sink::writes_standard_output);
  const Report report = [&] {
    ProgressLine line;
    return run_pipeline(pipeline, {.store = *store,
                                   .clock = clock,
                                   .context = {&invocation.files, folder.path(), pipeline.limits,
                                               [](const std::string& text) { log("warning: " + text); }},
                                   .drain = &drain_requested,
                                   .on_progress = [&](const RunProgress& progress) {
                                     // The line would be mixed into records on the same terminal.
                                     if (!sink_has_stdout || ::isatty(STDOUT_FILENO) == 0)
                                       line.show(progress, clock.steady() - start);
                                   }});
  }();

  const bool never_began = report.state == RunState::failed && report.this_run == Ledger();
  if (invocation.arguments.json || !never_began) {
    const std::string summary = invocation.arguments.json
                                    ? summary_json(pipeline, report, folder.has_spooled_input())
                                    : summary_text(invocation, pipeline, report, clock.steady() - start);
    sink_has_stdout ? void(std::fputs(summary.c_str(), stderr)) : print(summary);
    flush_output();
  }
  if (folder.has_spooled_input()) log(spool_notice);
  return exit_code_of(report, invocation.arguments.strict);
}

}  // namespace bycatch::cli
