#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "config/document.hpp"
#include "config/proposal.hpp"
#include "config/side_file.hpp"
#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace bycatch::cli {
namespace {

constexpr const char* starter = R"(# Paths are relative to this file. `bycatch reference` lists every key.
name: "{name}"

source:
  file: {{path: {input}}}  # `-` is standard input

steps:
  - name: clean
    fields:  # a record that does not fit becomes a dead letter
{fields}    other_fields: keep  # or drop, or reject

sink:
  file: {{path: "out/{name}.jsonl"}}

# Checkpoints and dead letters are always on. They are kept in .bycatch/ beside this file.
# These are the defaults:
# thresholds: {{warn: 2%, alert: 5%, pause: 10%, window: 5m, min_records: 1000}}
# limits: {{record_size: 16MiB, depth: 512, memory: 256MiB}}
)";

constexpr const char* starter_fields = R"(      id: {type: string, required: true}
      amount: {type: float, default: 0, min: 0}
      created: {type: timestamp}
)";

constexpr const char* sample_input = R"({"id": "a1", "amount": "12.50", "created": "2024-01-31 09:30:00+01:00"}
{"id": 2}
{"id": "a3", "amount": -5}
)";

/// The keys that say how the sample is read, as they follow its `path`.
std::string reading_keys(const Arguments::Dlq& given) {
  return (given.skip_rows > 0 ? fmt::format(", skip_rows: {}", given.skip_rows) : "") +
         (given.encoding.empty() ? "" : ", encoding: " + config::yaml_scalar(given.encoding));
}

std::string fields_from(const Arguments& arguments) try {
  Problems problems;
  Workshop workshop{problems};
  const Setting source = config::parse_yaml(
      fmt::format("{{path: {}{}}}", config::yaml_scalar(arguments.input), reading_keys(arguments.dlq)), problems);
  const RecordReader read = config::open_side_file(source, workshop);
  if (!problems.list().empty()) fatal(usage_error, problems.list().front().message);
  std::int64_t unreadable = 0;
  std::string first;
  std::string fields = config::propose_fields(
      [&](const TakeRecord& take) {
        read([&](const Result<json::Value>& record) {
          if (!record && unreadable++ == 0) first = record.error().message;
          return take(record);
        });
      },
      6);
  if (unreadable > 0)
    log(fmt::format("warning: left out {} that could not be read, such as {}", count_text(unreadable, "record"),
                    printable(first)));
  return fields;
} catch (const Exception& exception) {
  if (exception.error().type != "wrong_format") throw;
  fatal("wrong_format", exception.error().message + "\n  this command takes those as --skip-rows and --encoding");
}

}  // namespace

ExitCode init(const Invocation& invocation) {
  Arguments arguments = invocation.arguments;
  std::string& path = arguments.file.path;
  if (path.empty()) path = "pipeline.yaml";
  FileSystem& files = invocation.files;
  if (files.info(path)) fatal(usage_error, path + " exists already");

  std::string name = std::filesystem::path(path).stem();
  std::ranges::replace_if(name, [](char c) { return !is_letter(c) && !is_digit(c) && c != '-'; }, '_');
  const bool has_sample = !arguments.input.empty();
  const std::string source =
      has_sample ? std::filesystem::proximate(arguments.input, directory_of(path)).string() : "input.jsonl";
  const std::string text = fmt::format(fmt::runtime(starter), fmt::arg("name", name),
                                       fmt::arg("input", config::yaml_scalar(source) + reading_keys(arguments.dlq)),
                                       fmt::arg("fields", has_sample ? fields_from(arguments) : starter_fields));
  files.make_directory(directory_of(path), false);
  files.open(path, FileSystem::Mode::append)->write(text);

  const std::string input = std::filesystem::path(path).replace_filename("input.jsonl");
  const bool has_input = has_sample || files.info(input).has_value();
  if (!has_input) files.open(input, FileSystem::Mode::append)->write(sample_input);
  print(fmt::format("Wrote {}{}\nTo see what it does: {}\n", printable(path),
                    has_input ? "" : " and a sample " + printable(input),
                    Invocation{arguments, invocation.registry, files}.command_line("try")));
  return ok;
}

}  // namespace bycatch::cli
