// Failing records, failing services, slow calls and signals.

#include "http/api.hpp"

#include <fmt/chrono.h>

#include <csignal>

namespace bycatch::test {
namespace {

/// Each test runs for the step and for the sink.
class Retries : public HttpTest, public testing::WithParamInterface<bool> {
 protected:
  void call(const std::string& http = {}, const std::string& more = {}) const {
    const std::string options = "url: URL, method: POST, " + http;
    GetParam() ? with_sink(options, more) : with_step(options, more);
  }
  Said held() const {
    api.hold();
    return {};
  }
};
INSTANTIATE_TEST_SUITE_P(, Retries, testing::Bool(), [](const auto& info) { return info.param ? "sink" : "step"; });

TEST_P(Retries, A400IsDeadAtOnceAndA408IsRetried) {
  api.serve([](const Seen& seen) {
    if (seen.holds(1)) return Said{400, "no such account"};
    return Said{seen.holds(2) && seen.repeat == 0 ? 408 : 200};
  });
  call();
  expect_end(run_on(4), "0: 3 1 0");
  EXPECT_THAT(api.seen_with(1), SizeIs(1));
  EXPECT_THAT(api.seen_with(2), SizeIs(2));
  const std::string letter = letters().at(0);
  EXPECT_EQ(member(letter, "category") + " " + member(letter, "reason"), "validation rejected");
  EXPECT_EQ(member(letter, "error_type"), "http_400");
}

TEST_P(Retries, A401StopsTheRunAndNothingIsDead) {
  std::atomic<int> status = 401;
  api.serve([&](const Seen&) { return Said{status}; });
  call("concurrency: 2");
  const Exit exit = run_on(100);
  EXPECT_EQ(exit.code, 1);
  EXPECT_THAT(exit.err, HasSubstr("401"));
  EXPECT_THAT(letters(), SizeIs(0));
  status = 200;
  expect_end(run_on(100), "0: 100 0 0");
}

TEST_P(Retries, ErrorsReclassify) {
  api.serve([](const Seen& seen) { return Said{seen.repeat > 0 ? 200 : std::array{404, 409, 503}.at(seen.ids()[0])}; });
  call("", "  errors: {404: skip, 409: retryable, 5xx: validation}");
  const Exit exit = run_on(3);
  expect_end(exit, "0: 1 1 0");
  EXPECT_EQ(member(exit.out, "filtered"), "1");
  EXPECT_EQ(member(letters().at(0), "error_type"), "http_503");
}

TEST_P(Retries, AnExhaustedRecordKeepsItsLastCause) {
  api.serve([](const Seen& seen) { return seen.holds(3) ? Said{503, "db down"} : Said(); });
  call();
  expect_end(run_on(50), "0: 49 1 0");
  const std::string letter = letters().at(0);
  EXPECT_THAT(member(letter, "error_message"), HasSubstr("503: db down"));
  EXPECT_EQ(member(letter, "step"), GetParam() ? "sink" : "call");
  EXPECT_EQ(member(letter, "reason") + " " + member(letter, "retry_count"), "max_retries_exceeded 4");
  EXPECT_THAT(api.seen_with(3), SizeIs(5));
}

TEST_P(Retries, TheLastTenRecordsAlwaysGetA500) {
  api.serve([](const Seen& seen) { return Said{seen.ids()[0] >= 90 ? 500 : 200}; });
  call();
  expect_end(run_on(100), "0: 90 10 0");
}

TEST_P(Retries, ALostOrLateReplyIsRetriedWithTheSameKey) {
  api.serve([&](const Seen& seen) {
    if (seen.repeat > 0) return Said();
    return seen.holds(0) ? Said{.is_cut_off = true} : held();
  });
  call("timeout: 300ms");
  expect_end(run_on(2), "0: 2 0 0");
  for (const int id : {0, 1}) {
    const std::vector<Seen> seen = api.seen_with(id);
    ASSERT_GE(seen.size(), 2);
    EXPECT_THAT(seen[0].header("Idempotency-Key"), testing::MatchesRegex("\"[0-9a-f]{32}\""));
    EXPECT_EQ(seen[0].header("Idempotency-Key"), seen[1].header("Idempotency-Key"));
  }
}

TEST_P(Retries, ARefusedConnectionIsWaitedFor) {
  call("", "retry: {attempts: 1, base: 10ms, max: 40ms}");
  write_records(300);
  const pid_t process = start_run();
  wait_until([&] { return std::strtol(status("pending").c_str(), nullptr, 10) > 0; });
  std::this_thread::sleep_for(200ms);
  api.serve([](const Seen&) { return Said(); });
  expect_end(wait(process), "0: 300 0 0");
  EXPECT_THAT(api.seen(), SizeIs(300));
}

TEST_P(Retries, AServiceThatFailsAllIsProbedAndNothingIsDead) {
  for (const int status : {429, 503}) {
    Api failing;
    std::atomic<int> calls = 0;
    failing.serve([&](const Seen&) { return Said{++calls <= (status == 429 ? 12 : 40) ? status : 200}; });
    call("concurrency: 4", "retry: {attempts: 3, base: 10ms, max: 20ms}");
    write_records(400);
    expect_end(run(fmt::format("bycatch run p.yaml --json --set name=n{} --set {}.http.url={}{}", status,
                               GetParam() ? "sink" : "steps.call", failing.url(),
                               GetParam() ? "" : fmt::format(" --set sink.file.path=out{}.jsonl", status))),
               "0: 400 0 0");
  }
}

TEST_P(Retries, ALongOutageStopsTheRunAndItCanBeResumed) {
  call("", "retry: {base: 10ms, max: 40ms, outage_limit: 200ms}");
  const Exit exit = run_on(50);
  EXPECT_EQ(exit.code, 3);
  EXPECT_THAT(exit.err, HasSubstr("cannot be reached"));
  api.serve([](const Seen&) { return Said(); });
  expect_end(run_on(50), "0: 50 0 0");
}

TEST_P(Retries, AKeysRecordsNeverOvertakeEachOther) {
  std::mutex mutex;
  std::map<int, std::vector<int>> accepted;
  api.serve([&](const Seen& seen) {
    const int id = seen.ids()[0];
    if (id % 7 == 0 && seen.repeat == 0) return Said{503};
    const std::scoped_lock lock(mutex);
    accepted[id % 5].push_back(id);
    return Said();
  });
  call("", "order: {key: record.account}");
  expect_end(run_on(60), "0: 60 0 0");
  const std::scoped_lock lock(mutex);
  for (const auto& [account, ids] : accepted) EXPECT_TRUE(ids.size() == 12 && std::ranges::is_sorted(ids)) << account;
}

TEST_P(Retries, ASlowRecordDoesNotStallTheRestAndIsSentOnce) {
  api.serve([&](const Seen& seen) { return seen.holds(3) ? held() : Said(); });
  call();
  write_records(1000);
  const pid_t process = start_run();
  wait_until([&] { return status("written") == "999"; });
  api.release();
  expect_end(wait(process), "0: 1000 0 0");
  EXPECT_THAT(api.seen(), SizeIs(1000));
}

using Waits = HttpTest;

TEST_F(Waits, AUniformlySlowApiKeepsSourceOrder) {
  api.serve([](const Seen& seen) {
    std::this_thread::sleep_for(1300ms - seen.ids()[0] * 10ms);
    return Said();
  });
  with_step("url: URL, method: POST");
  expect_end(run_on(16), "0: 16 0 0");
  EXPECT_EQ(written(), range(16));
}

TEST_F(Waits, RetryAfterIsWaitedForUpToACap) {
  api.serve([](const Seen& seen) {
    const std::string date = fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(std::time(nullptr) + 2));
    const std::array<std::string, 5> asked = {"1", date, "soon", "-5", "99999999999999"};
    return seen.repeat > 0 ? Said() : Said{503, "", {{"Retry-After", asked.at(seen.ids()[0])}}};
  });
  with_sink("url: URL");
  expect_end(run_on(5), "0: 5 0 0");
  for (const int id : {0, 1}) EXPECT_GE(api.seen_with(id).at(1).at - api.seen_with(id).at(0).at, 990ms);
}

TEST_F(Waits, NothingIsSentWhileA429AsksForARest) {
  api.serve([](const Seen& seen) {
    return seen.holds(5) && seen.repeat == 0 ? Said{429, "", {{"Retry-After", "1"}}} : Said();
  });
  with_sink("url: URL, concurrency: 1", "retry: {attempts: 1, base: 10ms}");
  expect_end(run_on(40), "0: 40 0 0");
  const std::vector<Seen> seen = api.seen();
  const auto refused = std::ranges::find_if(seen, [](const Seen& each) { return each.holds(5); });
  EXPECT_GE(std::next(refused)->at - refused->at, 990ms);
}

TEST_F(Waits, AttemptTwoThousandStillHasACappedDelay) {
  api.serve([](const Seen& seen) { return Said{seen.repeat < 2000 ? 500 : 200}; });
  with_sink("url: URL", "retry: {attempts: 3000, base: 0.01ms, max: 0.1ms}");
  write_records(1);
  // Each attempt is a commit, which costs next to nothing in memory.
  expect_end(
      run("state=$(mktemp -d -p /dev/shm); trap 'rm -r $state' EXIT; bycatch run p.yaml --json --set state_dir=$state"),
      "0: 1 0 0");
  EXPECT_THAT(api.seen(), SizeIs(2001));
}

TEST_F(Waits, AttemptsSurviveAKill) {
  api.serve([](const Seen& seen) { return Said{seen.holds(0) ? 500 : 200}; });
  with_step("url: URL, method: POST", "retry: {attempts: 2, base: 1500ms}");
  write_records(2);
  const pid_t process = start_run();
  wait_until([&] { return status("written") == "1"; });
  ::kill(process, SIGKILL);
  wait(process);
  // The lock goes with the supervised child, a moment later.
  wait_until([&] { return status("state") != "running"; });
  expect_end(wait(start_run()), "0: 1 1 0");
  const std::vector<Seen> seen = api.seen_with(0);
  ASSERT_THAT(seen, SizeIs(2));
  EXPECT_EQ(seen[0].header("Idempotency-Key"), seen[1].header("Idempotency-Key"));
  EXPECT_THAT(api.seen_with(1), SizeIs(1));
}

TEST_F(Waits, SigtermDoesNotWaitForABackoff) {
  api.serve([](const Seen& seen) { return Said{seen.holds(0) ? 503 : 200}; });
  with_sink("url: URL", "retry: {base: 60s}");
  write_records(3);
  const pid_t process = start_run();
  wait_until([&] { return status("pending") == "1"; });
  ::kill(process, SIGTERM);
  expect_end(wait(process), "0: 2 0 1");
  EXPECT_THAT(api.seen(), SizeIs(3));
}

TEST_F(Waits, ADrainWaitsForWhatWasSentAndSendsNoMore) {
  api.serve([&](const Seen&) {
    api.hold();
    return Said();
  });
  with_sink("url: URL, concurrency: 2");
  write_records(100);
  const pid_t process = start_run();
  wait_until([&] { return api.seen().size() == 2; });
  ::kill(process, SIGTERM);
  wait_until([&] { return status("state") == "draining"; });
  std::this_thread::sleep_for(200ms);
  api.release();
  const Exit exit = wait(process);
  EXPECT_EQ(member(exit.out, "written"), std::to_string(api.seen().size())) << exit.err;
  EXPECT_LT(api.seen().size(), 100);
  expect_end(wait(start_run()), "0: 100 0 0");
  EXPECT_THAT(api.seen(), SizeIs(100));
}

TEST_F(Waits, ASecondSignalLeavesABlockedWriteAndLosesNothing) {
  api.serve([&](const Seen&) {
    api.hold();
    return Said();
  });
  with_sink("url: URL, concurrency: 2, timeout: 1h");
  write_records(20);
  const pid_t process = start_run();
  wait_until([&] { return api.seen().size() == 2; });
  ::kill(process, SIGTERM);
  wait_until([&] { return status("state") == "draining"; });
  ::kill(process, SIGTERM);
  EXPECT_EQ(member(wait(process).out, "written"), "0");
  api.release();
  expect_end(wait(start_run()), "0: 20 0 0");
  for (const int id : range(20)) EXPECT_THAT(api.seen_with(id), Not(SizeIs(0)));
}

TEST_F(Waits, ASlowSinkSlowsTheSource) {
  api.serve([](const Seen&) {
    std::this_thread::sleep_for(5ms);
    return Said();
  });
  with_sink("url: URL, concurrency: 2");
  write_records(300'000);
  const pid_t process = start_run();
  wait_until([&] { return api.seen().size() > 100; });
  ::kill(process, SIGTERM);
  const Exit exit = wait(process);
  EXPECT_EQ(exit.code, 0);
  EXPECT_LT(std::stoi(member(exit.out, "read")) - std::stoi(member(exit.out, "written")), 5000);
  EXPECT_EQ(member(exit.out, "written"), std::to_string(api.seen().size()));
}

TEST_P(Retries, AnOutageKillsNothingWhenFewKeysOrNoUntriedRecordsAreLeft) {
  std::atomic<int> failures_left = 24;
  api.serve([&](const Seen&) { return Said{failures_left-- > 0 ? 503 : 200}; });
  call("", "order: {key: record.account}\nretry: {attempts: 3, base: 10ms, max: 20ms}");
  expect_end(run_on(30), "0: 30 0 0");

  failures_left = 55;
  call("concurrency: 64", "retry: {attempts: 2, base: 10ms, max: 20ms}");
  expect_end(run_on(55), "0: 55 0 0");
}

TEST_P(Retries, ABlockOfBadRecordsIsPassedInFewProbes) {
  // The block comes first, since a late answer to a good record before it would close the breaker.
  api.serve([](const Seen& seen) { return Said{seen.ids()[0] < 300 ? 500 : 200}; });
  call("", "retry: {attempts: 2, base: 10ms, max: 20ms, outage_limit: 30s}");
  expect_end(run_on(700), "0: 400 300 0");
  std::set<int> tried_first;
  for (const Seen& seen : api.seen()) {
    if (seen.ids()[0] >= 300) break;
    tried_first.insert(seen.ids()[0]);
  }
  // Usually about 35, but a busy machine sends more before the breaker opens.
  EXPECT_LT(tried_first.size(), 290);
}

TEST_F(Waits, AChildOfAReplyIsRetriedAsItWasAndTheReplyIsNotAskedForAgain) {
  api.serve([](const Seen& seen) {
    if (seen.target != "/list") return Said{seen.holds(1) && seen.repeat == 0 ? 503 : 200};
    return Said{200, seen.repeat == 0 ? R"([{"id":1},{"id":2}])" : R"([{"id":2},{"id":1}])"};
  });
  with_step("url: URL/list, into: items", "- split: record.items\n- {name: each, http: {url: URL/each, method: POST}}");
  expect_end(run_on(1), "0: 2 0 0");
  EXPECT_THAT(written(), ElementsAre(2, 1));
  EXPECT_THAT(api.seen(), SizeIs(4));
}

TEST_F(Waits, ARetriedRecordMayBeSkippedByAnEarlierCall) {
  api.serve([](const Seen& seen) { return Said{seen.target == "/each" ? 503 : (seen.repeat == 0 ? 200 : 404)}; });
  with_step("url: URL/first", "  errors: {404: skip}\n- {name: each, http: {url: URL/each}}");
  expect_end(run_on(1), "0: 0 0 0");
}

TEST_F(Waits, WithOrderSlowCallsAreCommittedAsTheyGo) {
  api.serve([](const Seen& seen) {
    if (seen.ids()[0] >= 300) std::this_thread::sleep_for(200ms);
    return Said();
  });
  with_sink("url: URL", "order: {key: record.account}");
  write_records(3000);
  const pid_t process = start_run();
  wait_until([&] { return status("written").starts_with('3') && std::stoi(status("written")) > 310; });
  ::kill(process, SIGTERM);
  EXPECT_LT(std::stoi(member(wait(process).out, "written")), 500);
}

}  // namespace
}  // namespace bycatch::test
