#include "json/parser.hpp"

#include "json/copy.hpp"

#include "json/writer.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>
#include <simdjson.h>

#include <random>

namespace bycatch::json {
namespace {

std::string round_trip(std::string_view text, int max_depth = default_max_depth) {
  Arena arena;
  const auto value = Parser(max_depth).parse(arena.copy(text), arena);
  return value ? to_string(*value) : "error: " + std::string(value.error().what);
}

TEST(Parser, CopiesUntouchedText) {
  for (const char* text : {R"({"id": 228930314431312345, "n": 123456789012345678901234567890.10e+400})",
                           R"({"a":{"b":[1, {"c":null}, [], {}]},"\u00e9":"\ud83d\ude00\n"})", "[ ]", "{ }", "-0",
                           "null", "true", R"("a\"b")", R"("")", R"({"":""})"}) {
    EXPECT_EQ(round_trip(text), text);
  }
}

TEST(Parser, RefusesAllThatIsNotJson) {
  for (const char* text : {R"({"a":tru})",
                           R"({"a":01})",
                           R"({"a":1.})",
                           R"({"a":-})",
                           R"({"a":NaN})",
                           R"({"a":1,})",
                           R"({"a":[1,]})",
                           R"({"a":"b":1})",
                           R"({"a":1}{"b":2})",
                           R"({"a":1} x)",
                           R"({"a" 1})",
                           R"({a:1})",
                           R"({"a":"\x"})",
                           R"({"\x":1})",
                           R"({"a":"\ud800"})",
                           R"({"a":"\udc00"})",
                           R"({"a":1"b"})",
                           R"({"a":"b"c})",
                           R"({"a":[1}})",
                           R"({"a":{"b":1]})",
                           R"({"a":{"b":1})",
                           R"({"a":})",
                           "{\"a\":\"\t\"}",
                           "1 2",
                           R"("a" "b")",
                           "nul",
                           "",
                           "[",
                           "]",
                           "[[]",
                           R"({"a":1}})",
                           "{\"a\":\"\xC0\x80\"}"}) {
    EXPECT_THAT(round_trip(text), testing::StartsWith("error: ")) << text;
  }
}

TEST(Parser, SaysWhatIsWrongAndWhere) {
  Arena arena;
  const auto error = Parser().parse(arena.copy(R"(  {"a": 01})"), arena).error();
  EXPECT_EQ(error.what, "a malformed number");
  EXPECT_EQ(error.offset, 8);
  EXPECT_EQ(round_trip(R"({"id": "a", "amount":)"), "error: the text ends inside a value");
  EXPECT_EQ(round_trip(R"({"id": "}"},)"), "error: text follows the value");
  EXPECT_EQ(round_trip("\xFF\xFE"), "error: not UTF-8 text");
}

TEST(Parser, KeepsTheLastValueOfARepeatedKeyAtAnyDepth) {
  EXPECT_EQ(round_trip(R"({"a":1,"b":2,"a":3})"), R"({"a":3,"b":2})");
  EXPECT_EQ(round_trip(R"({"a":1,"\u0061":2})"), R"({"a":2})");
  EXPECT_EQ(round_trip(R"({"x":[[{"a":1,"a":2}], 5]})"), R"({"x":[[{"a":2}],5]})");
}

TEST(Parser, TellsApartManyKeysWithOneHash) {
  std::string text = "{";
  for (int i = 100000; i < 200000; ++i) text += "\"same_start" + std::to_string(i) + "same_ending\":1,";
  text.back() = '}';
  EXPECT_EQ(round_trip(text), text);
}

TEST(Parser, PutsAValueThatSpansLinesOnOne) {
  EXPECT_EQ(round_trip("{\r\n \"a\": [\n1,\t{ }\n]\n}"), R"({"a":[1,{}]})");
}

TEST(Parser, LimitsDepth) {
  const auto nested = [](int depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_EQ(round_trip(nested(3), 3), nested(3));
  EXPECT_EQ(round_trip(nested(4), 3), "error: nested too deeply");
  EXPECT_EQ(round_trip(nested(highest_max_depth), highest_max_depth), nested(highest_max_depth));
  EXPECT_EQ(round_trip(nested(1000000)), "error: nested too deeply");
}

TEST(Parser, OpensArraysAndDecodesStrings) {
  Arena arena;
  Parser parser;
  const Value record = *parser.parse(arena.copy(R"({"list": [{"k": "a\u00e9\n"}, [2]]})"), arena);
  const auto elements = parser.elements(*record.find("list"), arena);
  ASSERT_EQ(elements.size(), 2);
  EXPECT_EQ(parser.decode(*elements[0].find("k"), arena), "aé\n");
  EXPECT_EQ(parser.elements(elements[1], arena)[0].text(), "2");
}

TEST(Parser, AgreesWithAnotherParserOnDamagedRecords) {
  const std::string good = R"({"a":[1,-2.5,{"b":null}],"c":"x\n\u00e9é", "d" : {"e":true,"f":[ ]},"g":false})";
  const std::string_view bytes = "{}[]\",:\\ 01-.tnu\t\x80";
  std::mt19937 random(1);
  Arena arena;
  Parser parser;
  simdjson::dom::parser oracle;
  int accepted = 0;
  for (int round = 0; round < 100000; ++round) {
    std::string text = good;
    for (auto edits = 1 + random() % 3; edits > 0; --edits) {
      const std::size_t at = random() % text.size();
      text.replace(at, random() % 3, random() % 2, bytes[random() % bytes.size()]);
    }
    arena.reset();
    const auto value = parser.parse(arena.copy(text), arena);
    ASSERT_EQ(value.has_value(), oracle.parse(text).error() == simdjson::SUCCESS) << text;
    if (!value) continue;
    ++accepted;
    ASSERT_EQ(oracle.parse(to_string(*value)).error(), simdjson::SUCCESS) << text;
  }
  EXPECT_GT(accepted, 1000);
}

RC_GTEST_PROP(Writer, AnyAsciiKeyAndStringComeBack, ()) {
  const auto text = *rc::gen::container<std::string>(rc::gen::inRange<char>(0, 127));
  Arena arena;
  Parser parser;
  const Member member{Key(text), Value::string(text, arena)};
  const auto parsed = parser.parse(arena.copy(to_string(Value::object({&member, 1}))), arena);
  RC_ASSERT(parsed.has_value());
  RC_ASSERT(parser.decode(*parsed->find(text), arena) == text);
}

RC_GTEST_PROP(Copy, OutlivesItsSourceAndFitsItsMemory, ()) {
  const std::vector<std::string> texts = {R"({"a\u0041":{"b":[1,{"c":"\n"}]},"":""})",
                                          "{\"a\":1,\"a\":[[2],\n{\"b\":null}]}",
                                          "[]",
                                          "{}",
                                          R"("\"")",
                                          "-1.50",
                                          "true"};
  std::vector<char> memory;
  std::string expected;
  const Value* copy = nullptr;
  {
    Arena arena;
    Parser parser;
    std::vector<Value> parts;
    for (const std::string& text : *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(texts)))
      parts.push_back(parser.parse(arena.copy(text), arena).value());
    const std::string name = *rc::gen::container<std::string>(rc::gen::inRange<char>(0, 127));
    const Member member{Key(name), Value::array(parts)};
    const Value built = Value::object({&member, 1});
    expected = to_string(built);
    memory.resize(copy_bytes(built));
    copy = &copy_to(memory, built);
    std::ranges::fill(parts, Value());
  }
  RC_ASSERT(to_string(*copy) == expected);
  const auto is_inside = [&](std::string_view text) {
    return text.data() >= memory.data() && text.end() <= &memory.back();
  };
  for (const Value& part : copy->members()[0].value.opened_elements()) {
    for (const auto& [key, value] : part.is(Kind::object) ? part.members() : std::span<const Member>())
      RC_ASSERT(is_inside(key.name()) && (!value.has_text() || is_inside(value.text())));
  }
}

}  // namespace
}  // namespace bycatch::json
