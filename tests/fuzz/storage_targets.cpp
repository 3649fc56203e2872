// What a run leaves in a bucket or in its file of marks, where it may have been damaged.

#include "connectors/gcp/storage/address.hpp"
#include "connectors/gcp/storage/output_state.hpp"
#include "crash/marks.hpp"
#include "fuzz/targets.hpp"
#include "io/descriptor.hpp"
#include "store/bucket/journal.hpp"
#include "store/bucket/log.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <deque>
#include <stdexcept>

namespace bycatch::fuzz {
namespace {

/// Objects that can only be listed and read, a few bytes at a time.
class Shelf final : public ObjectStore {
 public:
  const ObjectInfo& add(const std::string& name, std::string_view content, ObjectMarks marks = {}) {
    contents_[name] = content;
    return objects_[name] = {.name = name, .generation = 1, .size = content.size(), .marks = std::move(marks)};
  }

  std::string url_of(const std::string& name) const override { return name; }
  void list(const std::string& prefix, const std::string& first, const std::function<void(ObjectInfo)>& take) override {
    for (const auto& [name, object] : objects_) {
      if (name.starts_with(prefix) && name >= first) take(object);
    }
  }
  std::string read(const ObjectInfo& object, std::uint64_t offset, std::uint64_t bytes) override {
    require(offset < object.size);
    return contents_.at(object.name).substr(offset, std::min<std::uint64_t>(bytes, 7));
  }

  std::optional<ObjectInfo> find(const std::string&) override { refuse(); }
  std::optional<ObjectInfo> create(const std::string&, const Blob&, ObjectMarks) override { refuse(); }
  std::optional<ObjectInfo> join(const std::string&, std::span<const std::string>, ObjectMarks) override { refuse(); }
  void put_up(const std::string&, const ObjectMarks&) override { refuse(); }
  void remove(const std::string&) override { refuse(); }

 private:
  [[noreturn]] static void refuse() { throw std::logic_error("a reader must only list and read"); }

  std::map<std::string, ObjectInfo> objects_;
  std::map<std::string, std::string> contents_;
};

/// A line for each object: `w` if it is whole, and then the end of its name.
void fuzz_bucket_log(std::string_view input) {
  bucket::use_opener([](const std::string& listing) {
    const auto shelf = std::make_shared<Shelf>();
    for (std::string_view rest = listing; !rest.empty();) {
      const std::string_view line = take_line(rest);
      if (line.empty()) continue;
      shelf->add(fmt::format("deals/log-{:0>12}", line.substr(1, 12)), "",
                 {{store_mark, line[0] == 'w' ? "whole" : "change"}});
    }
    return ObjectPlace{shelf, ""};
  });
  const bucket::Log log(std::string(input), "deals");
  for (const std::pair<int, int>& last : {std::pair(0, 0), {2, 1}, {2, 9}}) {
    const auto [number, generation] = last;
    std::vector<bucket::Log::Entry> entries;
    if (!is_accepted([&] { entries = log.entries_after(last.first, last.second); }) || entries.empty()) continue;
    // Run in this order, they leave nothing out.
    require(entries.front().is_whole() || (generation == 1 && entries.front().number == number + 1));
    for (std::size_t at = 1; at < entries.size(); ++at)
      require(entries[at].number == entries[at - 1].number + 1 && !entries[at].is_whole());
    require(entries.back().number == log.entries_from(0).back().number);
  }
}

std::string text_of(const Blob& blob) {
  std::string text;
  blob.read([&](std::string_view piece) { text += piece; });
  return text;
}

/// A statement that adds each of its uses to a journal.
class Echo final : public sql::Statement {
 public:
  Echo(std::string_view text, bucket::Journal& journal) : text_(text), journal_(journal) {}

  void bind(int parameter, std::int64_t number) override { value(parameter) = {Type::integer, number}; }
  void bind(int parameter, Type type, std::string_view bytes) override { value(parameter) = {type, 0, bytes}; }
  void bind_null(int parameter, Type) override { value(parameter) = {}; }
  void run() override { journal_.add(text_, values_); }
  void reset() noexcept override { values_.clear(); }

  bool next() override { return false; }
  bool is_null(int) const override { return true; }
  std::int64_t integer(int) const override { return 0; }
  std::string_view view(int) const override { return {}; }

 private:
  bucket::BoundValue& value(int parameter) {
    require(parameter > std::ssize(values_));
    values_.resize(parameter);
    return values_.back();
  }

  std::string text_;
  bucket::Journal& journal_;
  std::vector<bucket::BoundValue> values_;
};

void fuzz_bucket_journal(std::string_view input) {
  require_stable(input, [](const std::string& stored) {
    Shelf shelf;
    FileSystem files;
    bucket::Journal journal(files, "");
    std::deque<Echo> statements;
    bucket::run_journal(shelf, shelf.add("journal", stored), [&](std::string_view text) -> sql::Statement& {
      return statements.emplace_back(text, journal);
    });
    return text_of(journal.bytes());
  });
}

std::string example_journal() {
  using Type = sql::Statement::Type;
  FileSystem files;
  bucket::Journal journal(files, "");
  const std::vector<bucket::BoundValue> values{
      {Type::integer, -7}, {}, {Type::text, 0, "a"}, {Type::bytes, 0, "\xFF"}, {Type::maybe_text, 0, ""}};
  journal.add("INSERT INTO t VALUES (?,?,?,?,?)", values);
  journal.add("DELETE FROM t", {});
  journal.add("INSERT INTO t VALUES (?,?,?,?,?)", std::span(values).first(1));
  return text_of(journal.bytes());
}

void fuzz_output_objects(std::string_view input) {
  require_stable(input, [](const std::string& text) {
    const auto state = gcp::storage::OutputState::parse(text);
    if (!state) return std::string();
    // Recovery relies on both.
    require(gcp::storage::Address::parse(state->url).has_value());
    for (const gcp::storage::Draft& draft : state->drafts) require(!draft.parts.empty());
    return state->to_string();
  });
}

/// A file that has a path, and is on no disk.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view content) { files_.open(path(), FileSystem::Mode::append)->write(content); }

  std::string path() const { return fmt::format("/proc/self/fd/{}", descriptor_.number()); }
  std::string content() {
    const auto file = files_.open(path(), FileSystem::Mode::read);
    return file->read_string(0, file->info().size);
  }

 private:
  Descriptor descriptor_{::memfd_create("fuzz", MFD_CLOEXEC)};
  FileSystem files_;
};

/// What is sound stays, and what a dying process adds after any damage is read by the next.
void fuzz_marks(std::string_view input) {
  constexpr std::uint64_t stack = 0x5EED;
  MemoryFile file(input);
  const crash::Marks marks(file.path(), {});
  require(input.starts_with(file.content()));
  marks.add_trace(stack, "main");
  const std::string added = file.content();
  require(crash::Marks(file.path(), {}).has_trace(stack) && file.content() == added);
}

std::string example_marks() {
  MemoryFile file("");
  const crash::Marks marks(file.path(), {});
  marks.add({.record = 1, .position = 3, .stack = 7, .signal = 11});
  marks.add_trace(7, "parse\nmain\n");
  marks.add({.record = 2, .position = 4, .kind = crash::Mark::Kind::hang});
  return file.content();
}

}  // namespace

std::vector<Target> storage_targets() {
  const gcp::storage::OutputState objects{"gs://lake/out.csv",           "00ff", 2, 1, 3, false,
                                          {{2, {".a.part", ".b.part"}}}, {"id"}};
  return {
      {"bucket_log", fuzz_bucket_log, {"w1\nc2\nc3\nw4\nc5\nc7\n", "c2\nc3\ncx\nc-4\n", "c1\nc2\n"}},
      {"bucket_journal", fuzz_bucket_journal, {example_journal()}},
      {"output_objects",
       fuzz_output_objects,
       {objects.to_string(), R"(gcs "gs://lake/out.csv" 00ff 1 1 2 0 1 1 0)", R"(gcs "" 00ff 1 1 1 0 0)"}},
      {"marks", fuzz_marks, {example_marks()}},
  };
}

}  // namespace bycatch::fuzz
