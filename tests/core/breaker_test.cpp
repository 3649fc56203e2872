#include "core/breaker.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace bycatch {
namespace {

using namespace std::chrono_literals;

const Error busy{Category::retryable};

Error rest_for(Duration wait) { return {.category = Category::outage, .retry_after = wait}; }

TEST(Breaker, OpensOnTheTwentiethFirstAttemptInARow) {
  Breaker breaker({}, 1);
  for (int round = 0; round < 2; ++round) {
    breaker.note_successes(1, 0s);
    for (int count = 0; count < 19; ++count) breaker.note_failure(busy, {}, 0s);
    for (int count = 0; count < 100; ++count) breaker.note_failure(busy, {.is_first = false}, 0s);
    EXPECT_FALSE(breaker.is_open());
  }
  breaker.note_failure(busy, {}, 0s);
  EXPECT_EQ(breaker.state(), Breaker::State::suspected);
  EXPECT_FALSE(breaker.is_over_limit(14min));
  EXPECT_TRUE(breaker.is_over_limit(15min));
}

TEST(Breaker, RestsAsAskedUpToACap) {
  Breaker breaker({}, 1);
  breaker.note_failure(rest_for(30s), {}, 0s);
  breaker.note_successes(1, 1s);
  breaker.drop_suspicion();
  EXPECT_FALSE(breaker.take_probe(29s));
  EXPECT_TRUE(breaker.take_probe(30s));
  breaker.note_failure(rest_for(24h), {}, 30s);
  EXPECT_EQ(breaker.next_probe(), 90s);
}

TEST(Breaker, ItsBudgetGrowsWithSuccessesAlone) {
  Breaker breaker({}, 1);
  breaker.note_failure(rest_for(0s), {}, 0s);
  breaker.note_successes(1, 1s);
  EXPECT_EQ(breaker.budget(1s), 4);
  breaker.note_successes(10, 1s);
  breaker.note_failure(busy, {.is_first = false}, 1s);
  EXPECT_EQ(breaker.budget(1s), 13);
  breaker.note_successes(5000, 2s);
  breaker.note_successes(1, 2s);
  EXPECT_TRUE(breaker.is_calm());
}

RC_GTEST_PROP(Breaker, ProbesOneAtATimeAndAtLeastEveryFiveSeconds, (std::uint64_t seed)) {
  Breaker breaker({.base = 1ms * *rc::gen::inRange(0, 100'000)}, seed);
  breaker.note_failure(rest_for(0s), {}, 0s);
  for (Duration now{}; now < 1min;) {
    RC_ASSERT(breaker.next_probe() >= now + 20ms && breaker.next_probe() <= now + 5s);
    now = breaker.next_probe();
    RC_ASSERT(breaker.take_probe(now));
    RC_ASSERT(!breaker.take_probe(now));
    breaker.note_failure(rest_for(0s), {}, now);
  }
}

}  // namespace
}  // namespace bycatch
