#include "cel/evaluate.hpp"

#include <gtest/gtest.h>

#include <random>

namespace bycatch::cel {
namespace {

TEST(JsonNumbers, ActAlikeHoweverTheyAreSpelled) {
  for (const char* record : {"150", "150.0", "1.5e2"}) {
    SCOPED_TRACE(record);
    EXPECT_EQ(outcome("record / 100", record), "1.5");
    EXPECT_EQ(outcome("(record + 50) / 80", record), "2.5");
    EXPECT_EQ(outcome("int(record) / 100", record), "1");
    EXPECT_EQ(outcome("[record * 0.5, record + 1u, record % 100, -record, math.round(record)]", record),
              "[75,151,50,-150,150]");
    EXPECT_EQ(outcome("record / 0", record), "<arithmetic>");
    EXPECT_EQ(outcome("'%d %x'.format([record, record])", record), "\"150 96\"");
  }
}

TEST(JsonNumbers, LeaveLiteralsAlone) {
  EXPECT_EQ(outcome("150 / 100"), "1");
  EXPECT_EQ(outcome("1 + 1.0"), "<wrong_type>");
  EXPECT_EQ(outcome("1 + 1u"), "<wrong_type>");
}

TEST(JsonNumbers, StayExact) {
  EXPECT_EQ(outcome("record + 2", "9007199254740993"), "9007199254740995");
  EXPECT_EQ(outcome("record / 3", "9007199254740993"), "3002399751580331");
  EXPECT_EQ(outcome("record > 9007199254740992.0", "9007199254740993"), "true");
  EXPECT_EQ(outcome("record + 1", "9223372036854775807"), "9223372036854775808");
  EXPECT_EQ(outcome("record + 1", "18446744073709551615"), "<arithmetic>");
  EXPECT_EQ(outcome("record * record", "18446744073709551615"), "<arithmetic>");
}

TEST(JsonNumbers, MayBeLongerThan64Bits) {
  const char* const record = "[123456789012345678901234567890,123456789012345678901234567891,18446744073709551616]";
  EXPECT_EQ(outcome("record[0] < record[1] && record[0] != record[1] && record[0] > 1u", record), "true");
  EXPECT_EQ(outcome("record[2] == 18446744073709551616.0 && record[2] > 18446744073709551615u", record), "true");
  EXPECT_EQ(outcome("string(record[1])", record), "\"123456789012345678901234567891\"");
  EXPECT_EQ(outcome("record[0] + 1", record), "<arithmetic>");
  EXPECT_EQ(outcome("int(record[0])", record), "<bad_value>");
}

TEST(JsonValues, PassThroughWithTheirText) {
  const std::string record = R"([1.50,1E2,-0,1e999,123456789012345678901234567890,"\u0041",{"a":1.0}])";
  EXPECT_EQ(outcome("record.filter(x, true)", record), record);
  EXPECT_EQ(outcome("{'k': [record[?0].orValue(0)]}", record), R"({"k":[1.50]})");
}

TEST(JsonNumbers, ObeyArithmeticOnRandomInput) {
  std::mt19937_64 random(1);
  const auto integer = [&] {
    const auto bits = static_cast<std::int64_t>(random());
    return bits >> (2 + random() % 60);
  };
  for (int round = 0; round < 500; ++round) {
    const std::int64_t a = integer();
    const std::int64_t b = integer();
    const std::string decimal = std::to_string(integer()) + "." + std::to_string(random() % 1000);
    const std::string record = "[" + std::to_string(a) + "," + std::to_string(b) + "," + decimal + "]";
    SCOPED_TRACE(record);
    EXPECT_EQ(outcome("record[0] - record[1]", record), std::to_string(a - b));
    EXPECT_EQ(outcome("record[0] < record[1]", record), a < b ? "true" : "false");
    EXPECT_EQ(outcome("record[2] == " + decimal + " && double(string(record[2])) == record[2]", record), "true");
  }
}

TEST(JsonNumbers, TextOutOfADoublesRangeIsZeroOnlyIfItIsTiny) {
  const std::string zeros(400, '0');
  EXPECT_EQ(outcome("double(record) == 0", "\"0." + zeros + "1\""), "true");
  EXPECT_EQ(outcome("double(record)", "\"1" + zeros + "e-1\""), "<bad_value>");
}

}  // namespace
}  // namespace bycatch::cel
