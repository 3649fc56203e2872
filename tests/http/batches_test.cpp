#include "http/api.hpp"

#include <set>

namespace bycatch::test {
namespace {

class Batches : public HttpTest {
 protected:
  /// The server takes a batch whole or not at all.
  void serve(const std::function<int(const Seen&)>& status_of) {
    api.serve([this, status_of](const Seen& seen) {
      const int status = status_of(seen);
      const std::scoped_lock lock(mutex_);
      if (status == 200) std::ranges::copy(seen.ids(), std::inserter(accepted_, accepted_.end()));
      return Said{status};
    });
  }
  /// Each record but these was accepted once.
  void expect_all_but(int count, const std::vector<int>& missing) {
    std::vector<int> expected;
    std::ranges::set_difference(range(count), missing, std::back_inserter(expected));
    const std::scoped_lock lock(mutex_);
    EXPECT_EQ(std::vector(accepted_.begin(), accepted_.end()), expected);
  }

 private:
  std::mutex mutex_;
  std::multiset<int> accepted_;
};

TEST_F(Batches, AreArraysOfUpToBatchRecordsWithStableIds) {
  serve([](const Seen& seen) { return seen.holds(4) && seen.repeat == 0 ? 503 : 200; });
  with_sink("url: URL, batch: 2, concurrency: 4, body: {id: record.id, key: meta.id}");
  expect_end(run_on(5), "0: 5 0 0");
  expect_all_but(5, {});
  EXPECT_THAT(api.seen_with(0).at(0).body,
              testing::MatchesRegex(R"(\[\{"id":0,"key":"[0-9a-f]{32}"\},\{"id":1,"key":"[0-9a-f]{32}"\}\])"));
  EXPECT_EQ(api.seen_with(4).at(0).body, api.seen_with(4).at(1).body);
}

TEST_F(Batches, ARefusedOneIsHalved) {
  serve([](const Seen& seen) { return seen.holds(37) ? 422 : 200; });
  with_sink("url: URL, batch: 100");
  expect_end(run_on(100), "0: 99 1 0");
  expect_all_but(100, {37});
  EXPECT_LE(api.seen().size(), 15);
  EXPECT_EQ(member(letters().at(0), "position"), "38");
}

TEST_F(Batches, SoIsOneWhoseRecordCausesA500) {
  serve([](const Seen& seen) { return seen.holds(37) ? 500 : 200; });
  with_sink("url: URL, batch: 100");
  expect_end(run_on(100), "0: 99 1 0");
  expect_all_but(100, {37});
  EXPECT_LE(api.seen().size(), 15 + 4);
}

TEST_F(Batches, OnlyTheGuiltyAreSkippedOrDeadHoweverManyTheyAre) {
  serve([](const Seen& seen) {
    if (std::ranges::any_of(seen.ids(), [](int id) { return id % 10 == 3; })) return 500;
    return seen.holds(8) ? 404 : 200;
  });
  with_sink("url: URL, batch: 50", "  errors: {404: skip}\n  retry: {attempts: 1}");
  expect_end(run_on(100), "0: 89 10 0");
  expect_all_but(100, {3, 8, 13, 23, 33, 43, 53, 63, 73, 83, 93});
}

TEST_F(Batches, OneThatIsTooLargeIsSentInParts) {
  serve([](const Seen& seen) { return seen.ids().size() > 30 ? 413 : 200; });
  with_sink("url: URL, batch: 100");
  expect_end(run_on(100), "0: 100 0 0");
  EXPECT_THAT(api.seen(), SizeIs(7));
}

TEST_F(Batches, AServiceThatIsDownGetsFewCallsAndKillsNothing) {
  std::atomic<bool> is_down = true;
  serve([&](const Seen&) { return is_down ? 503 : 200; });
  with_sink("url: URL, batch: 100", "retry: {attempts: 2, base: 50ms, max: 100ms}");
  write_records(1000);
  const pid_t process = start_run();
  wait_until([&] { return status("pending") == "1000"; });
  std::this_thread::sleep_for(300ms);
  EXPECT_LT(api.seen().size(), 400);
  is_down = false;
  expect_end(wait(process), "0: 1000 0 0");
  expect_all_but(1000, {});
}

TEST_F(Batches, OneWhoseReplyIsLostIsSentAgainWhole) {
  api.serve([](const Seen& seen) { return Said{.is_cut_off = seen.repeat == 0}; });
  with_sink("url: URL, batch: 100");
  expect_end(run_on(100), "0: 100 0 0");
  const std::vector<Seen> seen = api.seen();
  ASSERT_THAT(seen, SizeIs(2));
  EXPECT_EQ(seen[0].header("Idempotency-Key"), seen[1].header("Idempotency-Key"));
}

TEST_F(Batches, ASlowOneDoesNotStallTheRestAndIsSentOnce) {
  serve([&](const Seen& seen) {
    if (seen.holds(3)) api.hold();
    return seen.holds(5) ? 400 : 200;
  });
  with_sink("url: URL, batch: 10");
  write_records(100);
  const pid_t process = start_run();
  wait_until([&] { return status("written") == "90"; });
  api.release();
  expect_end(wait(process), "0: 99 1 0");
  expect_all_but(100, {5});
}

}  // namespace
}  // namespace bycatch::test
