#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "core/text.hpp"
#include "host/disclosure.hpp"
#include "json/value_type.hpp"
#include "runner/dry_run.hpp"
#include "triage/redactor.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace bycatch::cli {
namespace {

void show_failure(Letter letter, const Pipeline& pipeline, triage::Redactor& redactor, bool as_json) {
  redactor.mask(letter);
  const detail::Failed& failed = letter.failed;
  if (as_json) {
    print_json(letter, pipeline.name);
    return;
  }
  flush_output();
  log(fmt::format("{}: {} in {}: {}\n    {}", place_of(failed), failed.rare().due_at ? "would be retried" : "dead",
                  failed.cause->step, printable(failed.message), printable(shorten(failed.raw, 300))));
}

struct Output {
  std::size_t sink;
  std::string line;
};

/// Outputs and failures together, in the order of the input.
void show(const Chunk& chunk, const Outcome& outcome, const std::vector<Output>& outputs, const Pipeline& pipeline,
          triage::Redactor& redactor, bool as_json) {
  auto failed = outcome.failures.begin();
  const auto show_failures_before = [&](std::int64_t position) {
    for (; failed != outcome.failures.end() && failed->position < position; ++failed)
      show_failure({.failed = *failed}, pipeline, redactor, as_json);
  };
  std::vector<std::size_t> rows_shown(outcome.outputs.size());
  for (const auto& [sink, line] : outputs) {
    const Record& record = chunk.records()[outcome.outputs[sink].origins[rows_shown[sink]++].record];
    show_failures_before(record.position);
    if (outcome.outputs.size() > 1) {
      flush_output();
      log("to " + pipeline.chain.outputs[sink].name + ":");
    }
    print(redactor.mask_output(line, record.bytes, *chunk.stream()) + "\n");
  }
  show_failures_before(INT64_MAX);
}

const Outcome& run_masking_errors(DryRun& runner, Chunk& chunk, const Chain& chain, const triage::Redactor& redactor) {
  try {
    return runner.run(chunk);
  } catch (const Exception& exception) {
    const Error error = host::with_stage_pattern(exception.error(), chain);
    if (!redactor.is_on() || host::without_values(error) == error.message) throw;
    fatal(error.type, error.pattern + "\n  the whole message may quote a record; --reveal shows it");
  }
}

}  // namespace

ExitCode check(const Invocation& invocation) {
  const config::Loaded loaded = invocation.load();
  if (invocation.arguments.json) {
    print_object([&](json::ObjectWriter& object) { object.text("name", loaded.pipeline.name).json("valid", "true"); });
  } else {
    print(fmt::format("{} is valid\nTo see what it does: {}\n", printable(invocation.arguments.file.path),
                      invocation.command_line("try")));
  }
  return ok;
}

ExitCode try_out(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  config::PipelineFile file = arguments.file;
  if (!arguments.input.empty()) {
    // The other file is read in the source's own format, and is named from here, not from the pipeline file.
    const bool is_relative = arguments.input != "-" && !arguments.input.starts_with('/') && file.path.contains('/');
    file.overrides.push_back("source.file.path=" +
                             (is_relative ? std::filesystem::absolute(arguments.input).string() : arguments.input));
  }
  const config::Loaded loaded = config::load(file, invocation.registry, invocation.files);
  const Pipeline& pipeline = loaded.pipeline;
  triage::Redactor redactor(arguments.reveal ? triage::Redactions() : loaded.letters.redactions);
  const Context context{.files = &invocation.files, .limits = pipeline.limits};
  pipeline.source->open(context, {});

  Clock clock;
  std::vector<Output> outputs;
  DryRun runner(pipeline.chain, clock, [&](std::size_t sink, const void* value, const ValueType& type) {
    outputs.push_back({sink, type.encode(value)});
  });
  Ledger ledger;
  Chunk chunk;
  for (auto status = Source::Status::more; status != Source::Status::end && ledger.read != arguments.limit;) {
    chunk.reset(arguments.limit < 0 ? SIZE_MAX : arguments.limit - ledger.read);
    status = pipeline.source->read(chunk);
    outputs.clear();
    const Outcome& outcome = run_masking_errors(runner, chunk, pipeline.chain, redactor);
    ledger += outcome.ledger;
    show(chunk, outcome, outputs, pipeline, redactor, arguments.json);
    if (status == Source::Status::idle) flush_output();
  }
  runner.close();
  flush_output();
  log(fmt::format("{} read: {} would be written, {} filtered, {} dead. Nothing was stored.", with_commas(ledger.read),
                  with_commas(ledger.written), with_commas(ledger.filtered),
                  with_commas(ledger.dead + ledger.pending)));
  return ok;
}

}  // namespace bycatch::cli
