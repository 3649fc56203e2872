#include "cel/evaluate.hpp"

#include <gtest/gtest.h>

namespace bycatch::cel {
namespace {

/// `0,1,2`, with each number between `before` and `after`.
std::string numbered(int count, const std::string& before = "", const std::string& after = "") {
  std::string text;
  for (int at = 0; at < count; ++at) text.append(at > 0 ? "," : "").append(before + std::to_string(at)).append(after);
  return text;
}

TEST(Limits, RefuseDeepAndLongExpressions) {
  for (const char* opener : {"(", "[", "{1:", "!", "-", "size(", "true?1:", "1||1&&1<1+1*("}) {
    EXPECT_TRUE(evaluate(repeat(opener, 5000) + "1").error().message.contains("nests")) << opener;
  }
  for (const char* link : {"+1", ".a", "[0]", ".trim()"}) {
    EXPECT_TRUE(evaluate("record" + repeat(link, 5000)).error().message.contains("chains")) << link;
  }
  EXPECT_TRUE(evaluate(repeat(" ", 100'001)).error().message.contains("longer"));
}

TEST(Limits, AllowWhatIsJustWithinThem) {
  EXPECT_EQ(outcome(repeat("(", 199) + "1" + repeat(")", 199)), "1");
  EXPECT_EQ(outcome("record" + repeat("+1", 199), "1"), "200");
  EXPECT_EQ(outcome(repeat("record == 0 || ", 5000) + "record == 1", "1"), "true");
}

TEST(Limits, StopLongLoopsEvenWhereErrorsAreAbsorbed) {
  EXPECT_EQ(outcome("record.all(a, record.all(b, record.all(c, true))) || true", "[" + numbered(1000) + "]",
                    {.steps = 100'000}),
            "<rule_limit>");
}

TEST(Limits, StopValuesThatDouble) {
  const Limits limits{.steps = 1'000'000, .bytes = 1 << 20};
  EXPECT_EQ(outcome("['x']" + repeat(".map(x, x + x)", 60), "{}", limits), "<rule_limit>");
  const std::string shared = "[1]" + repeat(".map(x, [x, x])", 60);
  // NOLINTNEXTLINE(performance-inefficient-string-concatenation): plainer so, and not hot
  for (const std::string& expression : {shared, shared + " == " + shared, "'%s'.format(" + shared + ")"}) {
    EXPECT_EQ(outcome(expression, "{}", limits), "<rule_limit>");
  }
}

TEST(Limits, StopDeepValues) {
  EXPECT_EQ(outcome("[1]" + repeat(".map(x, " + repeat("[", 50) + "x" + repeat("]", 50) + ")", 50)), "<rule_limit>");
  const std::string deep = repeat("[", 2000) + repeat("]", 2000);
  EXPECT_EQ(outcome("record == record", deep), "<rule_limit>");
  EXPECT_EQ(outcome("[record]", deep), "[" + deep + "]");
}

TEST(Cost, IsLinearInLargeContainers) {
  const std::string record = "{\"l\":[" + numbered(20'000) + "],\"m\":{" + numbered(20'000, "\"k", "\":1") + "}}";
  for (const char* expression :
       {"record.l.all(i, v, record.l[i] == v)", "record.l.all(v, v in record.l)", "record.m.all(k, record.m[k] == 1)",
        "record.m.transformMap(k, v, v) == record.m", "cel.bind(l, record.l.map(v, v + 1), l.all(v, v in l))"}) {
    EXPECT_EQ(outcome(expression, record, {.steps = 1'000'000}), "true") << expression;
  }
  EXPECT_EQ(outcome("record in [" + numbered(5000) + "]", "4999.0", {.steps = 20}), "true");
  EXPECT_EQ(outcome("{" + numbered(100, "", ":1") + ", 7u: 1}"), "<bad_value>");
}

}  // namespace
}  // namespace bycatch::cel
