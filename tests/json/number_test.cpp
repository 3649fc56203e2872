#include "json/number.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace bycatch::json {
namespace {

TEST(Decimal, ComparesBeyondWhatADoubleHolds) {
  EXPECT_LT(Decimal("9007199254740992"), Decimal("9007199254740993"));
  EXPECT_LT(Decimal("-1e-400"), Decimal("0"));
  EXPECT_EQ(Decimal("-0.0"), Decimal("0e5"));
  EXPECT_EQ(Decimal("0.0150e4"), Decimal("150"));
  EXPECT_GT(Decimal("1e99999999999999999999999"), Decimal("1e300"));
}

TEST(Decimal, SpellsWholeNumbersInDigits) {
  EXPECT_EQ(Decimal("-1.50e2").whole_digits(), "-150");
  EXPECT_EQ(Decimal("0.00").whole_digits(), "0");
  EXPECT_TRUE(Decimal("100.0").is_whole());
  EXPECT_FALSE(Decimal("100.01").is_whole());
  EXPECT_FALSE(Decimal("1e-1").is_whole());
}

RC_GTEST_PROP(Decimal, OrdersAsDoublesDo, (std::int16_t a, std::int16_t b)) {
  const std::string left = fmt::format("{}e{}", a, *rc::gen::inRange(-4, 2));
  const std::string right = fmt::format("{:.3f}", b / 8.0);
  RC_ASSERT((Decimal(left) <=> Decimal(right)) == (std::stod(left) <=> std::stod(right)));
}

}  // namespace
}  // namespace bycatch::json
