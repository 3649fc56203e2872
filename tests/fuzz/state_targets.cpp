// What is read back from a store or a server, where it may have been damaged.

#include "connectors/file/file_sink.hpp"
#include "connectors/file/input_file.hpp"
#include "connectors/kafka/position.hpp"
#include "connectors/postgres/errors.hpp"
#include "core/text.hpp"
#include "formats/csv.hpp"
#include "fuzz/targets.hpp"
#include "json/headers.hpp"
#include "runner/identity.hpp"
#include "store/postgres/text.hpp"
#include "store/sql/encoding.hpp"

namespace bycatch::fuzz {
namespace {

using namespace std::string_literals;

void fuzz_checkpoint(std::string_view input) {
  require_stable(input, [](const std::string& text) { return file::Mark::parse(text, "in").to_string(); });
  require_stable(input, [](const std::string& text) { return kafka::Position::parse(text).text(); });
  require_stable(input, [](const std::string& text) { return formats::resume_splitter(text)->state(); });
  require_stable(input, [](const std::string& text) {
    const auto state = file::OutputState::parse(text);
    return state ? state->to_string() : "";
  });
  require_stable(input, [](const std::string& text) {
    const auto layout = formats::CsvLayout::parse(text);
    return layout ? layout->to_string() : "";
  });
}

void fuzz_epoch(std::string_view input) {
  require_stable(input, [](const std::string& text) { return sql::encode_epoch(sql::decode_epoch(text)); });
}

void fuzz_headers(std::string_view input) {
  require_stable(input, [](const std::string& text) { return json::headers_json(json::decode_headers(text)); });
}

void fuzz_child_path(std::string_view path) {
  try {
    for (const PathPart& part : parts_of(path)) require(path.contains(part.step));
  } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch): how it refuses
  }
}

void fuzz_postgres_text(std::string_view bytes) {
  const std::string stored = postgres::encode_text(bytes);
  require(is_text(stored) && (postgres::is_encoded(stored) ? postgres::decode_text(stored) : stored) == bytes);
  if (postgres::is_encoded(bytes)) require(postgres::decode_text(bytes).size() <= bytes.size());
  require(postgres::decode_bytea(bytes).size() <= bytes.size());
  if (const auto place = pgsink::place_in(bytes, "deals")) require(bytes.contains(place->lead));
}

}  // namespace

std::vector<Target> state_targets() {
  const std::string layout = formats::CsvLayout{.columns = {"a", "b \"c\""}}.to_string();
  const file::OutputState output{true, 7, 0, 12, "00ff", {"out.csv", "/a/out.csv"}, {"id"}, {"0 1 0 2 ab a b 0"}};
  Epoch epoch{.number = 3, .checkpoints = {{"in", "\xFF"}}, .ledgers = {{"in", {.read = 1, .dead = 1}}}};
  epoch.retried.push_back({1, 2});
  return {
      {"checkpoint",
       fuzz_checkpoint,
       {file::Mark{{10, 2, layout}, "00ff"}.to_string(), "5 3 4 1706688000", "json array 2", layout,
        output.to_string()}},
      {"epoch", fuzz_epoch, {sql::encode_epoch(epoch)}},
      {"headers", fuzz_headers, {json::headers_json({{"a", "b"}, {"a", std::nullopt}, {"c", "\xFF"}})}},
      {"child_path", fuzz_child_path, {"1 3:split\n0 2 123456:again\n"}},
      {"postgres_text",
       fuzz_postgres_text,
       {"\xEF\xBF\xBF"
        "a\\x00\\x5c",
        "\\x00ff", "COPY deals, line 12, column id: \"x\"", "a\0\\"s}},
  };
}

}  // namespace bycatch::fuzz
