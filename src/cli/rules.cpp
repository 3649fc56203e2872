// The commands for working on rules.

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "config/test_cases.hpp"
#include "core/text.hpp"
#include "json/writer.hpp"
#include "steps/decode.hpp"
#include "steps/rule.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

namespace bycatch::cli {
namespace {

[[noreturn]] void refuse(std::string_view expression, const cel::CompileError& error) {
  const std::size_t start = expression.substr(0, error.offset).rfind('\n') + 1;
  const std::string_view line = expression.substr(start, expression.find('\n', start) - start);
  fatal(usage_error,
        fmt::format("{}\n  {}\n  {}", error.message, line, underline(line, error.offset - start, error.length)));
}

}  // namespace

ExitCode eval(const Invocation& invocation) {
  const std::string& expression = invocation.arguments.expression;
  Arena arena;
  json::Parser parser;
  const auto record = parser.parse(arena.copy(invocation.arguments.record), arena);
  if (!record) fatal(usage_error, "--record is " + steps::error_of(record.error(), {}).message);
  const json::Value meta =
      parser.parse(arena.copy(R"({"source":"eval","position":1,"key":null,"headers":{},"attempt":1})"), arena).value();
  const std::array variables = {cel::Value::of(*record, parser, arena), cel::Value::of(meta, parser, arena),
                                cel::Value::timestamp(Instant::of(Clock().now()))};

  // The language lets `unknown || true` be true. The stricter compile is for its message, if the name does matter.
  const auto strict = cel::Program::compile(expression, {steps::rule_variables()});
  const auto program =
      strict ? strict : cel::Program::compile(expression, {steps::rule_variables(), /*defer_unknown_names=*/true});
  if (!program) refuse(expression, program.error());
  cel::Evaluator evaluator(parser);
  const Result<cel::Value> value = evaluator.evaluate(*program, variables, arena);
  if (!value && !strict) refuse(expression, strict.error());
  const Result<json::Value> result =
      value ? evaluator.to_json(*value, arena, cel::NonFinite::string) : std::unexpected(value.error());
  if (!result) return complain(result.error());
  print(json::to_string(*result) + "\n");
  return ok;
}

ExitCode test(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  const std::string path = !arguments.input.empty()
                               ? arguments.input
                               : std::filesystem::path(arguments.file.path).replace_extension(".test.yaml").string();
  int failed = 0;
  const auto results = config::run_test_cases(invocation.load().pipeline, path, invocation.files);
  for (const config::CaseResult& result : results) {
    const auto& differences = result.differences;
    failed += differences.empty() ? 0 : 1;
    const std::string details = fmt::to_string(fmt::join(differences, "\n"));
    if (arguments.json) {
      print_object([&](json::ObjectWriter& object) {
        object.text("name", result.name)
            .integer("line", result.line)
            .json("passed", differences.empty() ? "true" : "false")
            .text("details", details);
      });
    } else if (!differences.empty()) {
      print(printable_lines(fmt::format("{}:{}: failed: {}", path, result.line, result.name)) +
            printable_lines(details, "    "));
    }
  }
  if (!arguments.json) print(fmt::format("{} passed, {} failed\n", std::ssize(results) - failed, failed));
  return failed == 0 ? ok : fatal_error;
}

}  // namespace bycatch::cli
