#include "cel/evaluate.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <thread>

namespace bycatch::cel {
namespace {

CompileError compile_error(std::string_view expression) {
  const auto program = Program::compile(expression, {.variables = {"record", "now"}});
  return program ? CompileError{"it compiled"} : program.error();
}

std::string_view under_caret(std::string_view expression) {
  const CompileError error = compile_error(expression);
  return expression.substr(error.offset, error.length);
}

TEST(Language, HoldsTheseTruths) {
  for (const char* truth : {
           "'abc'.replace('', '-') == '-a-b-c-' && 'abc'.replace('', '-', 2) == '-a-bc' && ''.replace('', 'x') == 'x'",
           "'a©c'.split('') == ['a', '©', 'c'] && 'abc'.split('', 2) == ['a', 'bc']",
           "',a,'.split(',') == ['', 'a', ''] && ''.split(',') == ['']",
           "'abc'.charAt(3) == '' && 'abc'.indexOf('') == 0 && 'a©b'.reverse() == 'b©a'",
           "'%b %b %x %.1f'.format([5, true, -255, 2]) == '101 1 -ff 2.0'",
           "'\\U0001F431' == '🐱' && '\\u20ac\\xe9' == '€é' && r'\\d' == '\\\\d' && 0x1Fu == 31u",
           "duration('1h1m1.5s') == duration('3661500ms') && duration('1.234s').getMilliseconds() == 234",
           "timestamp('2024-03-31T01:30:00Z').getHours('Europe/Paris') == 3",
           "timestamp('2024-03-31T01:30:00Z').getDayOfWeek() == 0",
           "type(optional.none()) == optional_type && type(duration('1s')) == google.protobuf.Duration",
           "[1].all(record, record == 1 && .record == {}) // a leading dot skips locals",
           "[1, 2, 3].map(x, x > 1, x * 2) == [4, 6] && [[1], [2]].map(x, x.map(x, x + 1)) == [[2], [3]]",
           "cel.bind(x, 1 / 0, true) && optional.of(1).orValue(1 / 0) == 1",
           "['a.c', 'b'].map(p, 'abc'.matches('^' + p)) == [true, false] && matches('é', '^.$')",
           "base64.encode(b'hello') == 'aGVsbG8=' && math.sqrt(9) == 3.0",
       }) {
    EXPECT_EQ(outcome(truth), "true") << truth;
  }
}

TEST(Language, ReadsRecords) {
  const char* const record = R"({"o":{"n":"a\u00e9"},"l":[{"v":[1,2]},{"v":[]}],"a-b":null})";
  EXPECT_EQ(outcome("record.o.n.upperAscii()", record), "\"Aé\"");
  EXPECT_EQ(outcome("record.l.map(x, size(x.v))", record), "[2,0]");
  EXPECT_EQ(outcome("record.l[0] == {'v': [1.0, 2u]}", record), "true");
  EXPECT_EQ(outcome("has(record.`a-b`) && !has(record.o.x) && 'o' in record", record), "true");
  EXPECT_EQ(outcome("record.?x.y.orValue(7)", record), "7");
  EXPECT_EQ(outcome("record.o.n.x", record), "<wrong_type>");
}

TEST(Results, BecomeJson) {
  EXPECT_EQ(outcome("[timestamp(1), duration('-1500ms'), b'hi', int, {1: 0.1, true: '\"'}, optional.none(), 1e21]"),
            R"(["1970-01-01T00:00:01Z","-1.5s","aGk=","int",{"1":0.1,"true":"\""},null,1e+21])");
  EXPECT_EQ(outcome("{1: 1, '1': 2}"), "<bad_value>");
  EXPECT_EQ(outcome("[1.0 / 0.0]"), "<bad_value>");
}

TEST(Results, MaySpellOutInfinity) {
  Arena arena;
  json::Parser parser;
  const auto converted = Evaluator(parser).to_json(Value::real(-HUGE_VAL), arena, NonFinite::string);
  EXPECT_EQ(json::to_string(converted.value()), "\"-Infinity\"");
}

TEST(CompileErrors, PointAtThePlace) {
  EXPECT_EQ(under_caret("1 + recrod.a"), "recrod");
  EXPECT_EQ(under_caret("record.a.startWith('x')"), "startWith");
  EXPECT_EQ(under_caret("record.a = 1"), "=");
  EXPECT_EQ(under_caret("record.a == 'x"), "'x");
  EXPECT_EQ(under_caret("'a\\d'"), "\\d");
  EXPECT_EQ(under_caret("record.a.matches('(')"), "'('");
  EXPECT_EQ(under_caret("[1].all(2, true)"), "2");
  EXPECT_EQ(under_caret("size(1, 2)"), "size");
  EXPECT_EQ(under_caret("9223372036854775808"), "9223372036854775808");
  EXPECT_EQ(compile_error("(1 +").offset, 4);
}

TEST(CompileErrors, SuggestTheNearestName) {
  EXPECT_EQ(compile_error("recrod.a").suggestion, "record");
  EXPECT_EQ(compile_error("record.a.startWith('x')").suggestion, "startsWith");
  EXPECT_EQ(compile_error("math.rond(1.5)").suggestion, "math.round");
  EXPECT_EQ(compile_error("abs(1)").suggestion, "math.abs");
  EXPECT_EQ(compile_error("true and false").suggestion, "&&");
}

TEST(EvaluationErrors, KeepValuesOutOfThePattern) {
  for (const char* expression :
       {"int(record.a)", "record[record.a]", "timestamp(record.a)", "duration(record.a)", "''.matches(record.a)",
        "{record.a: 1, record.a: 2}", "timestamp(0).getHours(record.a)"}) {
    const Error error = evaluate(expression, R"({"a":"secret("})").error();
    EXPECT_TRUE(error.message.contains("secret")) << expression;
    EXPECT_FALSE(error.pattern.contains("secret")) << expression;
  }
  EXPECT_EQ(evaluate("record.a.b > 1", R"({"a":{}})").error().pattern, "record.a.b is missing");
}

TEST(Programs, TellWhichVariablesTheyUse) {
  const auto program = Program::compile("[now].all(meta, meta > now)", {.variables = {"meta", "now"}}).value();
  EXPECT_TRUE(program.uses("now"));
  EXPECT_FALSE(program.uses("meta"));
}

TEST(Programs, AreSharedBetweenThreads) {
  const auto program = Program::compile("[x].all(y, string(y).matches('^[0-9]+$') && y == x)", {{"x"}}).value();
  const auto work = [&] {
    Arena arena;
    json::Parser parser;
    Evaluator evaluator(parser);
    for (int count = 0; count < 2000; ++count) {
      const Value x = Value::int64(count);
      EXPECT_TRUE(evaluator.test(program, {&x, 1}, arena).value());
    }
  };
  const std::jthread other(work);
  work();
}

}  // namespace
}  // namespace bycatch::cel
