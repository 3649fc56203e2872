#include "formats/table.hpp"

#include "formats/csv.hpp"
#include "formats/json_splitter.hpp"
#include "formats/record_reader.hpp"

#include <fmt/format.h>

namespace bycatch::formats {

void read_table(FileSystem& files, const std::string& path, const Limits& limits,
                const std::function<void(const json::Value&, std::int64_t)>& take) {
  const std::unique_ptr<File> file = files.open(path, FileSystem::Mode::read);
  const Context context{.files = &files, .limits = limits};
  RecordReader reader(unpack([&](char* into, std::size_t bytes) { return file->read(into, bytes); }, {}, path),
                      Format().for_file(path), path, {}, context);
  json::Parser parser(limits.depth);
  std::optional<CsvDecoder> csv;
  Chunk chunk;
  const auto decode = [&](const Record& record) -> Result<json::Value> {
    if (record.extras != nullptr) return std::unexpected(*record.extras->defect);
    if (csv) return csv->decode(record.bytes, chunk.arena());
    const auto value = parse_to_one_line(parser, record.bytes, chunk.arena());
    if (!value) return poison(fmt::format("not valid JSON: {}", value.error().what));
    return *value;
  };
  for (auto status = Source::Status::more; status != Source::Status::end;) {
    chunk.reset(SIZE_MAX);
    status = reader.read(chunk);
    if (auto layout = CsvLayout::parse(chunk.stream()->context)) csv.emplace(std::move(*layout), Format().nulls);
    for (const Record& record : chunk.records()) {
      const Result<json::Value> value = decode(record);
      if (!value) fatal("damaged_input", fmt::format("{}:{}: {}", path, record.position, value.error().message));
      take(*value, record.position);
    }
  }
}

}  // namespace bycatch::formats
