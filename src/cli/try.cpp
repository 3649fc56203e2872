#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "core/text.hpp"
#include "json/value_type.hpp"
#include "runner/runner.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace bycatch::cli {
namespace {

class PrintedRows final : public Rows {
 public:
  Result<> add(void* value, const ValueType& type, bool /*may_move*/) override {
    lines.push_back(type.encode(value) + "\n");
    return {};
  }
  void clear() override { lines.clear(); }

  std::vector<std::string> lines;
};

void show_failure(const detail::Failed& failed, const Pipeline& pipeline, bool as_json) {
  if (as_json) {
    print_json({.failed = failed}, pipeline.name);
    return;
  }
  flush_output();
  log(fmt::format("{}:{}: {} in {}: {}\n    {}", failed.stream->topic, failed.position,
                  failed.rare().due_at ? "would be retried" : "dead", failed.cause->step, printable(failed.message),
                  printable(shorten(failed.raw, 300))));
}

/// Outputs and failures together, in the order of the input.
void show(const Chunk& chunk, const Outcome& outcome, const Pipeline& pipeline, bool as_json) {
  auto failed = outcome.failures.begin();
  const auto show_failures_before = [&](std::int64_t position) {
    for (; failed != outcome.failures.end() && failed->position < position; ++failed)
      show_failure(*failed, pipeline, as_json);
  };
  for (const Outcome::Output& output : outcome.outputs) {
    for (std::size_t row = 0; row < output.origins.size(); ++row) {
      show_failures_before(chunk.records()[output.origins[row].record].position);
      print(static_cast<const PrintedRows&>(*output.rows).lines[row]);
    }
  }
  show_failures_before(INT64_MAX);
}

}  // namespace

ExitCode check(const Invocation& invocation) {
  const config::Loaded loaded = invocation.load();
  if (invocation.arguments.json) {
    Buffer out;
    json::ObjectWriter(out).text("name", loaded.pipeline.name).json("valid", "true").close();
    print(std::string(out.view()) + "\n");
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
  const Pipeline pipeline = config::load(file, invocation.registry, invocation.files).pipeline;
  const Context context{.files = &invocation.files, .limits = pipeline.limits};
  pipeline.source->open(context, {});

  Clock clock;
  Runner runner(pipeline.chain, clock);
  Outcome outcome;
  while (outcome.outputs.size() < pipeline.sinks.size()) outcome.outputs.push_back({std::make_unique<PrintedRows>()});
  Ledger ledger;
  Chunk chunk;
  runner.open();
  for (auto status = Source::Status::more; status != Source::Status::end && ledger.read != arguments.limit;) {
    chunk.reset(arguments.limit < 0 ? SIZE_MAX : arguments.limit - ledger.read);
    status = pipeline.source->read(chunk);
    runner.run(chunk, outcome);
    ledger += outcome.ledger;
    show(chunk, outcome, pipeline, arguments.json);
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
