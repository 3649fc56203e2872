// What users and their programs hand over: files, answers, rows of dead letters and settings.

#include "config/document.hpp"
#include "core/text.hpp"
#include "formats/record_reader.hpp"
#include "fuzz/targets.hpp"
#include "json/writer.hpp"
#include "steps/exec/answer.hpp"
#include "triage/foreign_rows.hpp"
#include "triage/pointer.hpp"
#include "triage/redactor.hpp"

#include <algorithm>
#include <filesystem>

namespace bycatch::fuzz {
namespace {

using namespace std::string_literals;

formats::ByteInput in_pieces(std::string_view text, std::size_t piece_bytes) {
  return [=](char* into, std::size_t bytes) mutable -> std::optional<std::size_t> {
    const std::size_t count = text.copy(into, std::min(bytes, piece_bytes));
    text.remove_prefix(count);
    return count;
  };
}

struct ReadRecord {
  std::string bytes;
  std::int64_t position = 0;
  Stream stream;
  bool operator==(const ReadRecord&) const = default;
};

struct Way {
  std::size_t piece_bytes = SIZE_MAX;
  bool resumes = false;  ///< A new reader goes on after one of the first records, as after a crash.
  std::size_t record_limit = 1 << 20;
};

/// Nothing if the file is refused.
std::optional<std::vector<ReadRecord>> records_in(std::string_view text, const formats::Format& format, Way way) {
  static FileSystem files;
  static const std::string spill_folder = std::filesystem::temp_directory_path();
  const Context context{.files = &files, .state_dir = spill_folder, .limits = {.record_bytes = way.record_limit}};
  std::vector<ReadRecord> records;
  const bool is_read = is_accepted([&] {
    std::optional<formats::RecordReader> reader;
    static Chunk chunk;
    for (auto status = Source::Status::more; status != Source::Status::end;) {
      if (!reader || (way.resumes && records.size() == 1 + text.size() % 3)) {
        const formats::Offset offset = reader ? reader->offset() : formats::Offset();
        reader.emplace(in_pieces(text.substr(offset.bytes), way.piece_bytes), format, "in", Stream(), context, offset);
      }
      chunk.reset(way.resumes ? 1 : 1024);
      status = reader->read(chunk);
      for (const Record& record : chunk.records()) {
        records.push_back({std::string(record.bytes), record.position, *chunk.stream()});
        if (record.extras != nullptr && record.extras->blob)
          record.extras->blob->read([&](std::string_view piece) { records.back().bytes += piece; });
        require(text.contains(records.back().bytes));
      }
    }
  });
  return is_read ? std::optional(records) : std::nullopt;
}

/// How the bytes arrive, and where a run stops, must not change the records. Its large buffers make this one slow.
void fuzz_reader(std::string_view text) {
  using formats::Kind;
  const formats::Format format{.kind = text.starts_with('"') ? Kind::csv
                                                             : (text.starts_with('#') ? Kind::bytes : Kind::json)};
  const auto records = records_in(text, format, {});
  require(records_in(text, format, {.piece_bytes = 1 + text.size() % 7}) == records);
  require(records_in(text, format, {.resumes = true}) == records);
  records_in(text, format, {.piece_bytes = 16, .record_limit = 64});
}

/// Shows the splitter `step` more bytes whenever it asks. With `resumes`, each cut is made by a new one.
std::vector<std::string_view> cuts_of(std::string_view text, const std::string& state, std::size_t step, bool resumes) {
  std::vector<std::string_view> records;
  std::unique_ptr<formats::Splitter> splitter = formats::resume_splitter(state);
  for (std::size_t seen = step; !text.empty();) {
    const bool is_all = seen >= text.size();
    const formats::Cut cut =
        splitter->next(text.substr(0, seen), is_all ? formats::Rest::nothing : formats::Rest::more);
    require(cut.bytes <= std::min(seen, text.size()) && text.substr(0, cut.bytes).contains(cut.record));
    if (cut.bytes == 0 && is_all) break;
    if (!cut.record.empty()) records.push_back(cut.record);
    text.remove_prefix(cut.bytes);
    seen = cut.bytes == 0 ? seen + step : step;
    if (resumes && cut.bytes > 0) splitter = formats::resume_splitter(splitter->state());
  }
  return records;
}

template <formats::Kind kind>
void fuzz_splitter(std::string_view text) {
  formats::Beginning beginning;
  const auto begin = [&] { beginning = formats::begin_splitter(text, formats::Rest::nothing, {.kind = kind}, "in"); };
  if (text.empty() || !is_accepted(begin) || !beginning.splitter) return;
  require(beginning.preamble.bytes <= text.size());
  text.remove_prefix(beginning.preamble.bytes);
  const std::string state = beginning.splitter->state();
  const std::vector<std::string_view> records = cuts_of(text, state, text.size(), /*resumes=*/false);
  require(cuts_of(text, state, 5 + text.size() % 16, /*resumes=*/true) == records);

  static triage::RecordCodec codec;
  codec.reset();
  const Stream stream{.context = beginning.splitter->context()};
  for (const std::string_view record : records) {
    const auto value = codec.decode(record, stream);
    require(!value || codec.parser().parse(codec.arena().copy(json::to_string(*value)), codec.arena()).has_value());
  }

  // As if the first record were too long to hold.
  formats::Cut cut;
  for (bool is_first = true; !text.empty(); is_first = false, text.remove_prefix(cut.bytes)) {
    const std::string_view piece = text.substr(0, 16);
    if (beginning.splitter->next_piece(piece, is_first, cut) || cut.bytes == 0) break;
    require(cut.bytes <= piece.size() && piece.contains(cut.record));
  }
}

void fuzz_packed_file(std::string_view input) {
  const std::string encoding(take_line(input));
  if (encoding != "UTF-16" && encoding != "windows-1252" && !encoding.empty()) return;
  const auto unpacked = [&](std::size_t piece_bytes) {
    constexpr std::size_t most_bytes = 1 << 16;
    std::string text;
    std::string piece(4096, '\0');
    const bool is_whole = is_accepted([&] {
      const formats::ByteInput read = formats::unpack(in_pieces(input, piece_bytes), encoding, "in");
      for (std::optional<std::size_t> count; count != 0 && text.size() < most_bytes;) {
        count = read(piece.data(), piece.size());
        text.append(piece, 0, count.value_or(0));
      }
    });
    return is_whole && text.size() < most_bytes ? std::optional(text) : std::nullopt;
  };
  const auto whole = unpacked(SIZE_MAX);
  const auto piecewise = unpacked(3);
  require(!whole || !piecewise || whole == piecewise);
}

void fuzz_answer(std::string_view line) {
  static json::Parser parser;
  Arena arena;
  const auto answer = steps::exec::read_answer(arena.copy(line), parser, arena);
  if (!answer) return require(!answer.error().empty());
  if (const auto* const record = std::get_if<json::Value>(&answer->meaning))
    require(parser.parse(arena.copy(json::to_string(*record)), arena).has_value());
  if (const auto* const error = std::get_if<Error>(&answer->meaning)) require(is_utf8(error->type + error->message));
}

void fuzz_foreign_row(std::string_view row) {
  triage::RowReader reader("topic", Time());
  reader.note_resolution({row}, {});
  const auto letter = reader.read({row}, {});
  if (!letter) return require(is_text(letter.error().message));
  require(!*letter || ((*letter)->failed.cause && (*letter)->failed.stream && is_text((*letter)->failed.message)));
}

/// The message on the first line, and then the record.
void fuzz_letter(std::string_view input) {
  Letter letter;
  letter.failed.message = to_text(take_line(input));
  letter.failed.raw = input;
  letter.failed.cause = std::make_shared<detail::Cause>();
  letter.failed.stream = std::make_shared<Stream>();
  if (const auto pointer = triage::point_at_fault(letter)) require(pointer->offset <= input.size());
  triage::Redactor(sql::Redactions{{"card", {"card"}}}).mask(letter);
  require(is_text(letter.failed.message));
  if (input.starts_with(R"({"card":"4111222233334444")"))
    require(!(letter.failed.raw + " " + letter.failed.message).contains("4111222233334444"));
}

void fuzz_quantity(std::string_view text) {
  const Setting setting{.kind = Setting::Kind::scalar, .text = std::string(text)};
  require(setting.duration().value_or(Duration()) >= Duration());
  require(setting.size().value_or(0) <= INT64_MAX);
  require(setting.share().value_or(0) >= 0 && setting.share().value_or(0) <= 1);
  require(!setting.integer() || !setting.boolean());
}

/// An override on the first line, and then the file.
void fuzz_pipeline_file(std::string_view input) {
  const std::string assignment(take_line(input));
  const std::string text(input);
  if (!is_text(text)) return;
  Problems problems;
  Setting root = config::parse_yaml(text, problems);
  config::apply_override(root, assignment, problems);
  config::substitute_environment(root, problems);
  require(problems.list().empty() || !config::render(problems, "p.yaml", text).empty());
}

}  // namespace

std::vector<Target> input_targets() {
  return {
      {"json_file",
       fuzz_splitter<formats::Kind::json>,
       {"\xEF\xBB\xBF{\"a\":1}\r\n\n{\"a\":\n{\"a\":2}", "[\n  {\"a\": \"]\\\"\"},\n  [1, 2],\n  3\n]\n",
        "[\n  {\"a\": 1,\n  {\"b\": 2}\n]\n", "{\n  \"a\": 1\n}\n{\n  \"a\": 2\n}\n"}},
      {"csv_file",
       fuzz_splitter<formats::Kind::csv>,
       {"id,name\r\n1,\"a \"\"b\"\"\nc\"\r\n2,\r\n", "sep=;\nid;note;\n1;\"open\n2;x;\n", "a\tb\r1\t2\r"}},
      {"text_file", fuzz_splitter<formats::Kind::text>, {"one\r\n\ntwo\n" + std::string(70, 'x') + "\nlast"}},
      {"reader",
       fuzz_reader,
       {"[\n {\"a\": 1},\n 2\n]\n", "\"a\",b\r\n1,\"x\ny\"\r\n2,3", "#\n\xFF\n" + std::string(70, 'x')}},
      {"packed_file",
       fuzz_packed_file,
       {"UTF-16\n\xFF\xFE"
        "a\0\n\0"s,
        "windows-1252\n\x80\xE9", "\n\x1F\x8B\x08\0\0\0\0\0\0\x03\x4B\xE4\x02\0\x07\xA1\xEA\xDD\x02\0\0\0"s,
        "\n\x28\xB5\x2F\xFD\x20\x02\x11\0\0a\n"s}},
      {"answer",
       fuzz_answer,
       {R"({"record":{"a":[1]}})", R"({"filter":true})",
        R"({"error":{"category":"retryable","type":"busy","message":"\u00e9"}})"}},
      {"foreign_row",
       fuzz_foreign_row,
       {R"({"id":3,"step":"s","category":"poison","error_type":"t","error_message":"m","source_topic":"a","position":2,)"
        R"("partition":1,"raw_base64":"/w==","headers":[{"name":"h","value":null}],"retry_count":1,)"
        R"("failed_at":"2024-01-31T08:00:00Z","resolved_at":null})",
        R"({"pipelineStep":"s","inputElement":"{}","exception":"java.io.IOException: no","stackTrace":"at a"})",
        R"({"record":{"humanReadableJsonRecord":"{}","encodedRecord":"e30=","coder":"c"},)"
        R"("failure":{"exception":"E: no","exceptionStacktrace":"t","description":"d"}})"}},
      {"letter",
       fuzz_letter,
       {"card: `4111222233334444` is wrong\n"s + R"({"card":"4111222233334444","a":{"b":[1]}})",
        "a.b: is missing\n{\"a\":{\"b\":tru}}"}},
      {"quantity", fuzz_quantity, {"1.5s", "7d", "64KiB", "16MB", "2%", "-12", "true"}},
      {"pipeline_file",
       fuzz_pipeline_file,
       {"steps.0.set.a=[1]\nname: a\nsteps:\n  - {name: s, set: &x {a: \"${NO_SUCH_NAME} $${b}\"}}\n  - *x\n",
        "a=[1],\n{name: a},\n"}},
  };
}

}  // namespace bycatch::fuzz
