#include "triage/import.hpp"

#include "core/hash.hpp"
#include "formats/record_reader.hpp"
#include "triage/foreign_rows.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <future>
#include <unordered_map>

namespace bycatch::triage {
namespace {

constexpr std::size_t bytes_per_transaction = 2UZ << 20;

formats::Format format_of(const ImportFile& file) {
  if (!file.encoding.empty() && !formats::is_encoding(file.encoding))
    fatal(usage_error, "`" + file.encoding + "` is not an encoding that this system knows");
  formats::Format format{.encoding = file.encoding, .skip_rows = file.skip_rows};
  if (!file.format.empty()) format.kind = file.format == "csv" ? formats::Kind::csv : formats::Kind::json;
  return format.for_file(file.path);
}

/// The file, or if it can be read only once, a copy of it that has no name.
std::unique_ptr<File> open_to_read_twice(Desk& desk, const ImportFile& file) {
  FileSystem& files = desk.files();
  std::unique_ptr<File> input = file.fetch ? nullptr : files.open(file.path, FileSystem::Mode::read);
  if (input && file.path != "-" && input->info().kind == FileInfo::Kind::regular) return input;
  const std::string copy_path = fmt::format("{}/import.{}", desk.folder().path(), ::getpid());
  const std::unique_ptr<File> writer = files.open(copy_path, FileSystem::Mode::append_private);
  std::unique_ptr<File> copy = files.open(copy_path, FileSystem::Mode::read);
  files.remove(copy_path);
  if (file.fetch) {
    file.fetch([&](std::string_view row) { writer->write(row); });
    return copy;
  }
  std::string piece(256UZ << 10, '\0');
  while (const std::size_t count = input->read(piece.data(), piece.size())) writer->write({piece.data(), count});
  return copy;
}

}  // namespace

Imported import_file(Desk& desk, const ImportFile& file,
                     const std::function<void(std::int64_t, const std::string&)>& on_bad_row) {
  // With a shared store, the pipeline may never have run on this machine.
  desk.files().make_directory(desk.folder().path(), /*is_private=*/true);
  const Context context{.files = &desk.files(),
                        .state_dir = desk.folder().path(),
                        .limits = {.record_bytes = json::max_record_bytes},
                        .notify = desk.options().notify};
  const formats::Format format = format_of(file);
  const std::unique_ptr<File> input = open_to_read_twice(desk, file);
  const std::uint64_t size = input->info().size;
  const auto from_the_start = [&](const Context& its_context) {
    auto read = [&, at = std::uint64_t{0}](char* into, std::size_t bytes) mutable {
      const std::size_t count = input->read_string(at, std::min<std::uint64_t>(bytes, size - at)).copy(into, bytes);
      at += count;
      return std::optional(count);
    };
    return formats::RecordReader(formats::unpack(read, file.encoding, file.path), format, file.path, {}, its_context);
  };

  // In a forwarded file, a letter's resolution comes after the row that shows it open.
  RowReader rows(file.path, Clock().now());
  Chunk chunk;
  {
    Context quiet = context;
    quiet.notify = [](const std::string&) {};
    formats::RecordReader records = from_the_start(quiet);
    for (auto status = Source::Status::more; status != Source::Status::end;) {
      chunk.reset(SIZE_MAX);
      status = records.read(chunk);
      for (const Record& row : chunk.records()) rows.note_resolution(row, *chunk.stream());
    }
  }

  formats::RecordReader records = from_the_start(context);
  Imported result;
  // Equal rows of one file are different letters, so each is also known by how many came before it.
  std::unordered_map<std::uint64_t, std::uint64_t> repeats;
  std::vector<sql::ImportedLetter> letters;
  std::size_t bytes = 0;
  // One transaction is stored while the next is read.
  const auto store = [&](const std::vector<sql::ImportedLetter>& some) {
    const std::int64_t added = sql::import_letters(desk.database(), some, Clock().now());
    result.added += added;
    result.known += std::ssize(some) - added;
  };
  std::future<void> storing;
  for (auto status = Source::Status::more; status != Source::Status::end;) {
    chunk.reset(SIZE_MAX);
    status = records.read(chunk);
    for (const Record& row : chunk.records()) {
      Result<std::optional<sql::ImportedLetter>> letter = rows.read(row, *chunk.stream());
      if (!letter) {
        ++result.bad;
        on_bad_row(row.position, letter.error().message);
      } else if (!*letter) {
        ++result.resolved;
      } else {
        sql::ImportedLetter& added = letters.emplace_back(std::move(**letter));
        if (added.exported_id != 0) continue;
        const std::uint64_t before = repeats[added.identity + added.dated.time_since_epoch().count()]++;
        added.identity = hash_of(std::to_string(before), added.identity);
      }
    }
    bytes += chunk.bytes();
    if (bytes < bytes_per_transaction && status != Source::Status::end) continue;
    if (storing.valid()) storing.get();
    storing = std::async(std::launch::async, store, std::exchange(letters, {}));
    bytes = 0;
  }
  storing.get();
  return result;
}

}  // namespace bycatch::triage
