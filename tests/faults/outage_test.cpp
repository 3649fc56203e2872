// The breaker, through the library: who is blamed, and what is sent meanwhile.

#include <bycatch/bycatch.hpp>

#include "support/deals.hpp"

#include <numeric>

namespace bycatch::test {
namespace {

using namespace std::chrono_literals;

constexpr Retry quick{.attempts = 3, .base = 1ms};

std::vector<int> numbers(int count) {
  std::vector<int> all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

TEST(Outage, EndsWithNoDeadLettersHoweverFewAttemptsThereAre) {
  for (const Category category : {Category::outage, Category::retryable}) {
    // The service is down from the first call for 1,000 until ten probes have failed.
    std::optional<std::chrono::steady_clock::time_point> last_call;
    int probes = 0;
    int highest_while_down = 0;
    const auto call = [&](int n) -> Result<int> {
      if ((n < 1000 && !last_call) || probes > 10) return n;
      const auto now = std::chrono::steady_clock::now();
      probes += last_call && now - *last_call > 15ms ? 1 : 0;
      last_call = now;
      highest_while_down = std::max(highest_while_down, n);
      return std::unexpected(Error{category, "down", "db down"});
    };
    auto result = from(numbers(100'000)).map("call", call).collect({.retry = {.attempts = 2, .base = 1ms}});
    EXPECT_THAT(result.failures, testing::IsEmpty());
    std::ranges::sort(result.outputs);
    EXPECT_TRUE(result.outputs == numbers(100'000));
    EXPECT_LT(highest_while_down, 20'000) << "intake went on";
  }
}

TEST(Outage, RecordsThatAlwaysFailAreDeadWhereverTheyStand) {
  for (const auto& [first, count] : {std::pair(4990, 10), {4970, 30}, {1000, 200}, {0, 25}}) {
    const auto call = [first, count](int n) {
      return n >= first && n < first + count ? retryable("500") : Result<int>(n);
    };
    const auto result = from(numbers(5000)).map("call", call).collect({.retry = quick});
    EXPECT_EQ(result.ledger, (Ledger{.read = 5000, .written = 5000 - count, .dead = count}));
    EXPECT_EQ(result.failures.at(0).reason(), "max_retries_exceeded");
  }
}

TEST(Outage, AServiceThatFailsEachRecordOnceIsNoOutage) {
  std::vector<int> calls(1000);
  const auto call = [&](int n) { return ++calls[n] == 1 ? retryable("cold cache") : Result<int>(n); };
  EXPECT_EQ(from(numbers(1000)).map("call", call).collect({.retry = quick}).outputs.size(), 1000);
  EXPECT_THAT(calls, testing::Each(2));
}

TEST(Outage, OneRecordThatAlwaysMeetsOneStallsNoOther) {
  int written = 0;
  const auto call = [&](int n) { return n == 7 ? outage("429") : Result<int>(++written); };
  const auto job = from(numbers(5000)).map("call", call, {.retry = {.base = 1ms, .outage_limit = 300ms}});
  EXPECT_THAT([&] { job.collect(); }, testing::ThrowsMessage<Exception>(HasSubstr("retry.outage_limit")));
  EXPECT_EQ(written, 4999);
}

TEST(Outage, ARefusedConnectionIsNeverTheRecordsFault) {
  int calls = 0;
  const auto call = [&](int n) {
    if (++calls < 6) throw std::system_error(std::make_error_code(std::errc::connection_refused));
    return n;
  };
  EXPECT_THAT(from({1}).map("call", call).collect({.retry = {.attempts = 1, .base = 1ms}}).outputs, ElementsAre(1));
}

struct RecoveringSink final : SinkOf<int> {
  void write_values(std::vector<int>& values, std::vector<Rejection>& rejections) override {
    const bool is_down = written >= 5000 && ++refusals <= 8;
    for (std::size_t row = 0; is_down && row < values.size(); ++row)
      rejections.push_back({row, outage("down").error()});
    if (is_down) return;
    written += values.size();
    if (refusals > 0) sizes_after.push_back(values.size());
  }
  std::size_t written = 0;
  int refusals = 0;
  std::vector<std::size_t> sizes_after;
};

TEST(Outage, ASinkThatComesBackIsNotStampeded) {
  const Folder folder;
  const auto sink = std::make_shared<RecoveringSink>();
  const RunResult result =
      from(numbers(50'000)).to(sink).run({.name = "job", .state_dir = folder.path("state"), .retry = quick});
  EXPECT_EQ(result.ledger, (Ledger{.read = 50'000, .written = 50'000}));
  EXPECT_EQ(sink->written, 50'000);
  std::size_t so_far = 0;
  for (const std::size_t size : sink->sizes_after) {
    EXPECT_TRUE(so_far > 4000 || size <= so_far + 4) << size << " after " << so_far;
    so_far += size;
  }
}

}  // namespace
}  // namespace bycatch::test
