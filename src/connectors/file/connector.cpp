#include "connectors/file/connector.hpp"

#include "connectors/file/file_sink.hpp"
#include "connectors/file/file_source.hpp"
#include "connectors/file/format_keys.hpp"
#include "connectors/file/rolling_sink.hpp"
#include "connectors/file/stream_source.hpp"
#include "core/text.hpp"
#include "decoding/decoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace bycatch::file {
namespace {

using formats::Kind;
using Type = Option::Type;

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

std::shared_ptr<Source> source_of(Path path, SourceOptions options) {
  if (is_stream(path)) return std::make_shared<StreamSource>(std::move(path), std::move(options.format));
  return std::make_shared<FileSource>(std::move(path), std::move(options));
}

std::shared_ptr<Sink> sink_of(Path path, FileMode mode, std::optional<formats::CsvStyle> csv) {
  if (is_stream(path)) return std::make_shared<StreamSink>(std::move(path), std::move(csv));
  return std::make_shared<FileSink>(std::move(path), mode, std::move(csv));
}

std::vector<std::string> names_of(const Setting& list, Problems& problems) {
  const std::vector<std::string> names = texts_of(list);
  for (const Setting& name : list.children) {
    if (name.text.empty() || std::ranges::count(names, name.text) > 1) {
      problems.add(name.place, "each column needs a name of its own");
      break;
    }
  }
  return names;
}

/// The keys that sources and sinks share.
formats::Format format_of(const Setting& file, Problems& problems) {
  formats::Format format;
  const std::map<std::string, Kind> kinds = {
      {"json", Kind::json}, {"csv", Kind::csv}, {"text", Kind::text}, {"bytes", Kind::bytes}};
  if (file["format"].is_set()) format.kind = kinds.at(file["format"].text);
  if (const Setting& setting = file["delimiter"]; setting.is_set()) {
    const std::string text = setting.text == "tab" || setting.text == "\\t" ? "\t" : setting.text;
    if (text.size() != 1 || text.find_first_of("\"\r\n") == 0) {
      problems.add(setting.place, "`delimiter` must be one ASCII character, or `tab`, and no quote or line end");
    }
    format.delimiter = text[0];
  }
  format.header = file["header"].boolean();
  return format;
}

void refuse_csv_keys(const Setting& file, Problems& problems) {
  for (const char* const key : {"delimiter", "header", "null", "columns", "escape_formulas"}) {
    if (file[key].is_set()) problems.add(file[key].key_place, fmt::format("`{}` is for CSV", key), "set `format: csv`");
  }
}

}  // namespace

formats::Format input_format_of(const Setting& file, const std::string& name, Problems& problems) {
  formats::Format format = format_of(file, problems);
  format.skip_rows = file["skip_rows"].integer().value_or(0);
  format.nulls = texts_of(file["null"]);
  format.encoding = file["encoding"].text;
  if (!format.encoding.empty() && !formats::is_encoding(format.encoding)) {
    problems.add(file["encoding"].place, "unknown encoding " + file["encoding"].shown(), "`iconv -l` lists them");
  }
  // Bytes that are not UTF-8 then cost their record, and not the run.
  if (to_lower(format.encoding) == "utf-8" || to_lower(format.encoding) == "utf8") format.encoding.clear();
  const Setting& header = file["header"];
  if (header.kind == Setting::Kind::list && !header.children.empty()) {
    format.columns = names_of(header, problems);
  } else if (header.is_set() && !format.header) {
    problems.add(header.place, "`header` must be true, false or a list of names");
  }
  const bool may_be_csv = !format.kind && name.ends_with('*');
  if (format.for_file(name).kind != Kind::csv && !may_be_csv) refuse_csv_keys(file, problems);
  return format;
}

std::optional<formats::CsvStyle> output_style_of(const Setting& file, const Setting& name, Problems& problems) {
  if (name.text.ends_with(".gz") || name.text.ends_with(".zst")) {
    problems.add(name.place, "output is not compressed, so this name would mislead");
  }
  const formats::Format format = format_of(file, problems).for_file(name.text);
  std::optional<formats::CsvStyle> csv;
  if (format.kind == Kind::csv) {
    csv = {.delimiter = format.delimiter.value_or(','),
           .header = format.header.value_or(true),
           .null = file["null"].text,
           .escape_formulas = file["escape_formulas"].boolean().value_or(true),
           .columns = names_of(file["columns"], problems)};
    if (csv->null.find_first_of(std::string("\"\r\n") + csv->delimiter) != std::string::npos) {
      problems.add(file["null"].place, "`null` cannot hold the delimiter, a quote or a line end");
    }
  } else {
    refuse_csv_keys(file, problems);
  }
  return csv;
}

namespace {

Input make_input(const Setting& settings, Workshop& workshop) {
  const Setting& file = settings["file"];
  Path path = path_of(file["path"], workshop);
  formats::Format format = input_format_of(file, path.given, workshop.problems);
  Step decoder = decoding::make_decoder(format, workshop.limits);
  return {source_of(std::move(path), {.format = std::move(format),
                                      .glob_base = workshop.resolve(""),
                                      .follow = file["follow"].boolean().value_or(false),
                                      .changed_is_new = file["on_change"].text == "new_file"}),
          std::move(decoder)};
}

std::shared_ptr<Sink> make_output(const Setting& settings, Workshop& workshop) {
  const Setting& file = settings["file"];
  Problems& problems = workshop.problems;
  Path path = path_of(file["path"], workshop);
  const std::string& word = file["mode"].text;
  const FileMode mode =
      word == "append" ? FileMode::append : (word == "overwrite" ? FileMode::overwrite : FileMode::refuse);
  std::optional<formats::CsvStyle> csv = output_style_of(file, file["path"], problems);

  const Setting& setting = file["roll"];
  if (!setting.is_set()) return sink_of(std::move(path), mode, std::move(csv));
  const Roll roll{setting["size"].size(), setting["every"].duration()};
  if (setting.children.empty()) problems.add(setting.key_place, "`roll` needs `size` or `every`");
  if (is_stream(path)) problems.add(setting.key_place, "only a regular file can roll");
  return std::make_shared<RollingSink>(std::move(path), mode, std::move(csv), roll);
}

}  // namespace

Path Path::of(const std::string& given, std::string resolved) {
  return {std::filesystem::path(given).lexically_normal(), std::move(resolved)};
}

std::shared_ptr<Source> make_source(Path path, Content content) {
  return source_of(std::move(path), {.format = {.kind = content == Content::json ? Kind::json_lines : Kind::bytes}});
}

std::shared_ptr<Sink> make_sink(Path path, FileMode mode) { return sink_of(std::move(path), mode, std::nullopt); }

SourceComponent source_component() {
  const Option file{
      .name = "file",
      .type = Type::object,
      .doc = "Reads files, a pipe or standard input, and decompresses gzip and zstd.",
      .keys = {{.name = "path", .doc = "A file, a glob, or `-` for standard input.", .required = true},
               {.name = "format",
                .doc = "By default `csv` for a name that ends in .csv or .tsv, and else `json`.",
                .choices = {"json", "csv", "text", "bytes"}},
               {.name = "encoding", .doc = "Such as windows-1252 or UTF-16, if the input is not UTF-8."},
               {.name = "skip_rows", .type = Type::integer, .doc = "Lines to pass over at the start of each file."},
               {.name = "delimiter", .doc = "CSV: one character, or `tab`. By default, what the first rows show."},
               {.name = "header",
                .type = Type::any,
                .doc = "CSV: whether the first row holds the names, or a list of names for a file that has none."},
               {.name = "null", .type = Type::list, .doc = "CSV: cells that stand for null.", .element = any_text},
               {.name = "follow",
                .type = Type::boolean,
                .doc = "Wait for more lines and more files, through rotation.",
                .fallback = "false"},
               {.name = "on_change",
                .doc = "What happens to a file that no longer begins with what was read.",
                .fallback = "refuse",
                .choices = {"refuse", "new_file"}}},
      .shorthand = "path"};
  return {{file}, make_input};
}

SinkComponent sink_component() {
  const Option roll{
      .name = "roll",
      .type = Type::object,
      .doc = "Write numbered files, each of which appears when it is finished.",
      .keys = {
          {.name = "size", .type = Type::size, .doc = "Finish a file at this size.", .lowest = 1, .highest = 1LL << 40},
          {.name = "every", .type = Type::duration, .doc = "Finish a file this long after its first record."}}};
  const Option file{
      .name = "file",
      .type = Type::object,
      .doc = "Writes JSON Lines or CSV to a file, exactly once, or to a pipe or standard output, at least once.",
      .keys = {{.name = "path", .doc = "The output, or `-` for standard output.", .required = true},
               {.name = "mode",
                .doc = "What happens to a file that this pipeline did not write.",
                .fallback = "refuse",
                .choices = {"refuse", "append", "overwrite"}},
               {.name = "format",
                .doc = "By default `csv` for a name that ends in .csv or .tsv, and else `json`.",
                .choices = {"json", "csv"}},
               {.name = "delimiter", .doc = "CSV: one character, or `tab`. By default a comma, or a tab for .tsv."},
               {.name = "header", .type = Type::boolean, .doc = "CSV: `false` leaves out the row of names."},
               {.name = "columns",
                .type = Type::list,
                .doc = "CSV: the fields, in order. By default those of the first record.",
                .element = any_text},
               {.name = "null", .doc = "CSV: the cell for a null or missing field. By default it is empty."},
               {.name = "escape_formulas",
                .type = Type::boolean,
                .doc = "CSV: `false` stops putting `'` before text that a spreadsheet would run."},
               roll},
      .shorthand = "path"};
  return {{file}, make_output};
}

}  // namespace bycatch::file
