#include "connectors/file/connector.hpp"

#include "connectors/file/file_sink.hpp"
#include "connectors/file/file_source.hpp"
#include "connectors/file/stream_source.hpp"
#include "steps/decode.hpp"

#include <filesystem>

namespace bycatch::file {
namespace {

bool is_stream(const Path& path) {
  // These stand for whatever the shell attached, even when that is a regular file.
  const auto is_descriptor = [](std::string_view name) {
    return name.starts_with("/dev/std") || name.starts_with("/dev/fd/");
  };
  std::error_code ignored;
  return path.resolved == "-" || is_descriptor(path.resolved) || std::filesystem::is_other(path.resolved, ignored);
}

Path path_of(const Setting& setting, Workshop& workshop) {
  if (setting.is_set() && setting.text.empty()) workshop.problems.add(setting.place, "`path` is empty");
  return Path::of(setting.text, workshop.resolve(setting.text));
}

}  // namespace

Path Path::of(const std::string& given, std::string resolved) {
  return {std::filesystem::path(given).lexically_normal(), std::move(resolved)};
}

std::shared_ptr<Source> make_source(Path path, Content content) {
  if (is_stream(path)) return std::make_shared<StreamSource>(std::move(path), content);
  return std::make_shared<FileSource>(std::move(path), content);
}

std::shared_ptr<Sink> make_sink(Path path, FileMode mode) {
  if (is_stream(path)) return std::make_shared<StreamSink>(std::move(path));
  return std::make_shared<FileSink>(std::move(path), mode);
}

SourceComponent source_component() {
  const Option file{.name = "file",
                    .type = Option::Type::object,
                    .doc = "Reads a file, a pipe or standard input.",
                    .keys = {{.name = "path", .doc = "The input, or `-` for standard input.", .required = true},
                             {.name = "format",
                              .doc = "`json` is a JSON value on each line.",
                              .fallback = "json",
                              .choices = {"json"}}},
                    .shorthand = "path"};
  return {{file}, [](const Setting& settings, Workshop& workshop) {
            return Input{make_source(path_of(settings["file"]["path"], workshop), Content::json),
                         steps::decode_json(workshop.limits)};
          }};
}

SinkComponent sink_component() {
  const Option file{.name = "file",
                    .type = Option::Type::object,
                    .doc = "Writes JSON Lines to a file, exactly once, or to a pipe or standard output, at least once.",
                    .keys = {{.name = "path", .doc = "The output, or `-` for standard output.", .required = true},
                             {.name = "mode",
                              .doc = "What happens to a file that this pipeline did not write.",
                              .fallback = "refuse",
                              .choices = {"refuse", "append", "overwrite"}}},
                    .shorthand = "path"};
  return {{file}, [](const Setting& settings, Workshop& workshop) {
            const std::string& mode = settings["file"]["mode"].text;
            return make_sink(
                path_of(settings["file"]["path"], workshop),
                mode == "append" ? FileMode::append : (mode == "overwrite" ? FileMode::overwrite : FileMode::refuse));
          }};
}

}  // namespace bycatch::file
