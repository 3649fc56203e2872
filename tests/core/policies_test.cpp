#include "core/backoff.hpp"
#include "core/error_rate.hpp"
#include "core/text.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <simdjson.h>

namespace bycatch {
namespace {

using namespace std::chrono_literals;

RC_GTEST_PROP(Backoff, DoublesWithinItsCap, (std::uint64_t random)) {
  const int failures = *rc::gen::inRange(1, 3000);
  const Duration full = failures > 6 ? 60s : 1s * (1 << (failures - 1));
  const Duration wait = backoff({}, failures, random);
  RC_ASSERT(wait >= full / 2 && wait <= full);
}

TEST(ErrorRate, PassesTiersAndForgets) {
  using enum ErrorRate::Tier;
  ErrorRate rate({});
  rate.add(0s, 999, 999);
  EXPECT_EQ(rate.tier(), normal);
  rate.add(1s, 1, 0);
  EXPECT_EQ(rate.tier(), pause);
  rate.add(1min, 8990, 0);
  EXPECT_EQ(rate.tier(), alert);
  rate.add(2min, 20000, 0);
  EXPECT_EQ(rate.tier(), warn);
  rate.add(5min + 1s, 1, 0);
  EXPECT_EQ(rate.tier(), normal);
}

RC_GTEST_PROP(Text, AnyBytesSurviveBase64AndBecomeText, (const std::string& bytes)) {
  RC_ASSERT(base64_decode(base64_encode(bytes)).value() == bytes);
  RC_ASSERT(simdjson::validate_utf8(to_text(bytes)));
}

RC_GTEST_PROP(Text, Utf8AgreesWithSimdjson, ()) {
  const auto bytes = *rc::gen::container<std::string>(
      3, rc::gen::elementOf(std::string("a\x80\x8F\x9F\xA0\xBF\xC1\xC2\xE0\xED\xEF\xF0\xF4")));
  RC_ASSERT(is_utf8(bytes) == simdjson::validate_utf8(bytes));
}

TEST(Text, KnownValues) {
  EXPECT_EQ(base64_encode("\xFF\xFE"), "//4=");
  EXPECT_EQ(shorten("aéé", 2), "a...");
  EXPECT_EQ(with_commas(-1234567), "-1,234,567");
}

}  // namespace
}  // namespace bycatch
