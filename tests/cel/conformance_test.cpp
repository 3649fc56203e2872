// Cases from the conformance suite of google/cel-spec, which are kept outside the project.
#include "cel/numbers.hpp"
#include "cel/program.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <memory>

namespace bycatch::cel {
namespace {

/// Stricter than `==`: types must match, and so must the signs of zeros.
bool same(const Value& left, const Value& right) {
  if (left.kind() != right.kind()) return false;
  switch (left.kind()) {
    case Kind::string:
    case Kind::bytes:
    case Kind::type: return left.text() == right.text();
    case Kind::real: return real_text(left.as_real()) == real_text(right.as_real());
    case Kind::uint64: return left.as_uint64() == right.as_uint64();
    case Kind::list: return std::ranges::equal(left.items(), right.items(), same);
    case Kind::map:
      return std::ranges::is_permutation(left.entries(), right.entries(), [](const Entry& one, const Entry& other) {
        return same(one.key, other.key) && same(one.value, other.value);
      });
    default: return left.as_int64() == right.as_int64();
  }
}

class Conformance : public testing::Test {
 protected:
  void run(const json::Value& test) {
    const std::string_view expression = parser_.decode(*test.find("expr"), arena_);
    SCOPED_TRACE(std::string(test.find("name")->text()) + ": " + std::string(expression));
    CompileOptions options{.defer_unknown_names = true};
    std::vector<Value> variables;
    if (const json::Value* bindings = test.find("bindings")) {
      for (const json::Member& binding : bindings->members()) {
        options.variables.emplace_back(binding.key.name());
        variables.push_back(read(binding.value));
      }
    }
    const auto program = Program::compile(expression, options);
    const Result<Value> result =
        program ? evaluator_.evaluate(*program, variables, arena_) : invalid(program.error().message);
    if (test.find("error") != nullptr) {
      EXPECT_FALSE(result.has_value());
    } else {
      ASSERT_TRUE(result.has_value()) << result.error().message;
      EXPECT_TRUE(same(*result, read(*test.find("value"))));
    }
  }

  Value read(const json::Value& tagged) {
    const auto& [key, value] = tagged.members()[0];
    if (key.name() == "null") return {};
    if (key.name() == "bool") return Value::boolean(value.is_true());
    if (key.name() == "list") return read_list(parser_.elements(value, arena_));
    if (key.name() == "map") return read_map(parser_.elements(value, arena_));
    const std::string_view text = parser_.decode(value, arena_);
    if (key.name() == "int64") return Value::int64(parse_integer<std::int64_t>(text).value());
    if (key.name() == "uint64") return Value::uint64(parse_integer<std::uint64_t>(text).value());
    if (key.name() == "double") return Value::real(std::strtod(std::string(text).c_str(), nullptr));
    if (key.name() == "string") return Value::string(text);
    if (key.name() == "type") return Value::type(text);
    std::string bytes;
    for (std::size_t at = 0; at < text.size(); at += 2) {
      bytes += static_cast<char>(parse_integer<int>(text.substr(at, 2), 16).value());
    }
    return Value::bytes(arena_.copy(bytes));
  }

  Value read_list(std::span<const json::Value> elements) {
    auto* const items = arena_.allocate<Value>(elements.size());
    for (std::size_t at = 0; at < elements.size(); ++at) items[at] = read(elements[at]);
    return Value::list({items, elements.size()});
  }

  Value read_map(std::span<const json::Value> pairs) {
    auto* const entries = arena_.allocate<Entry>(pairs.size());
    for (std::size_t at = 0; at < pairs.size(); ++at) {
      const auto pair = parser_.elements(pairs[at], arena_);
      entries[at] = {read(pair[0]), read(pair[1])};
    }
    return Value::map({entries, pairs.size()});
  }

  Arena arena_;
  json::Parser parser_;
  Evaluator evaluator_{parser_};
};

TEST_F(Conformance, PassesEveryCase) {
  const char* const path = BYCATCH_SOURCE_DIR "/../shared/cel/cases.jsonl";
  std::ifstream file(path);
  if (!file) GTEST_SKIP() << "there are no conformance cases at " << path;
  int count = 0;
  for (std::string line; std::getline(file, line); ++count) run(parser_.parse(arena_.copy(line), arena_).value());
  EXPECT_GT(count, 0);
  RecordProperty("cases", count);
}

}  // namespace
}  // namespace bycatch::cel
