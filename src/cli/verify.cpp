#include "triage/verify.hpp"

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "json/texts.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bycatch::cli {
namespace {

std::string findings_json(const Findings& findings) {
  return json::objects_text(findings, [](const Finding& finding, json::ObjectWriter& object) {
    object.text("type", finding.type).text("message", finding.message);
  });
}

std::string verdict_text(const triage::Verification& result, const Findings& problems) {
  if (!result.has_run) return "This pipeline has not run yet, so there is nothing to check.\n";
  if (problems.empty() && std::ranges::count(result.findings, "sink_unread", &Finding::type) > 0) {
    return fmt::format("The store and the ledger agree: {} written, {} pending and {} dead.\n", result.ledger.written,
                       result.ledger.pending, result.ledger.dead);
  }
  if (problems.empty()) {
    return fmt::format("All agree: {} written ({} found in files), {} pending and {} dead.\n", result.ledger.written,
                       result.records_in_files, result.ledger.pending, result.ledger.dead);
  }
  const bool may_be_moved = std::ranges::count(problems, Finding::Weight::absence, &Finding::weight) > 0;
  return fmt::format("Found {}.{}\n", count_text(std::ssize(problems), "problem"),
                     may_be_moved ? " If output was taken away on purpose, add --allow-moved." : "");
}

}  // namespace

ExitCode verify(const Invocation& invocation) {
  const config::Loaded loaded = invocation.load();
  const StateFolder folder(invocation.files, loaded.state());
  const triage::Verification result =
      triage::verify(loaded.pipeline, loaded.letters.forwards, folder, invocation.files);
  const auto least_problem = invocation.arguments.allow_moved ? Finding::Weight::damage : Finding::Weight::absence;
  Findings problems;
  Findings notes;
  for (const Finding& finding : result.findings)
    (finding.weight >= least_problem ? problems : notes).push_back(finding);

  if (invocation.arguments.json) {
    print_object([&](json::ObjectWriter& object) {
      object.json("ok", problems.empty() ? "true" : "false")
          .json("problems", findings_json(problems))
          .json("notes", findings_json(notes))
          .integer("records_in_files", result.records_in_files);
      Ledger::for_each_count([&](const char* name, auto count) { object.integer(name, result.ledger.*count); });
    });
  } else {
    for (const Finding& problem : problems) print(printable_lines("problem: " + problem.message));
    for (const Finding& note : notes) print(printable_lines("note: " + note.message));
    print(verdict_text(result, problems));
  }
  return problems.empty() ? ok : inconsistent;
}

}  // namespace bycatch::cli
