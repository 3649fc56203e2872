#include "faults/trouble.hpp"
#include "support/sanitizers.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

namespace bycatch::test {
namespace {

class Control : public TroubleTest {
 protected:
  void start_following(const std::string& options = {}) {
    write("in.jsonl", records(0, 10));
    start_run("--set source.file.follow=true " + options);
    ASSERT_TRUE(status_becomes("written", "10"));
  }
};

TEST_F(Control, PauseResumeAndDrain) {
  start_following();
  const Exit paused = run("bycatch pause p.yaml --json");
  EXPECT_EQ(member(paused.out, "state"), "paused");
  EXPECT_EQ(member(paused.out, "reason"), "by `bycatch pause`");
  append("in.jsonl", records(10, 20));

  // The pause outlasts the worker.
  const pid_t first = worker();
  ::kill(first, SIGKILL);
  ASSERT_TRUE(soon([&] { return worker() != 0 && worker() != first; }));
  std::this_thread::sleep_for(300ms);
  EXPECT_EQ(status("state") + status("read"), "paused10");

  EXPECT_EQ(member(run("bycatch resume p.yaml --json").out, "state"), "running");
  EXPECT_TRUE(status_becomes("written", "20"));
  EXPECT_EQ(member(run("bycatch drain p.yaml --json").out, "state"), "drained");
  const Exit exit = end_of_run();
  EXPECT_EQ(exit.code, 0);
  EXPECT_EQ(counts(exit, "this_run."), "20 20 0");
  EXPECT_EQ(read("out.jsonl"), records(0, 20));
}

TEST_F(Control, WithNoRunGoingOn) {
  write("in.jsonl", records(0, 10));
  EXPECT_THAT(run("bycatch pause p.yaml").err, HasSubstr("is not running"));
  EXPECT_EQ(run("bycatch drain p.yaml").code, 0);
  EXPECT_EQ(member(run_through().out, "state"), "finished");
}

TEST_F(Control, UpdateSwapsWithNothingLostOrDoubled) {
  write("in.jsonl", records(0, 3000, {}, "dawdle"));
  start_run("--set threads=2");
  ASSERT_TRUE(soon([&] { return !read("out.jsonl").empty(); }));
  const std::string old_hash = status("config_hash");
  write_pipeline("  - set: {v: '2'}");
  const Exit updated = run("bycatch update p.yaml --json");
  EXPECT_EQ(updated.code, 0) << updated.err;
  EXPECT_NE(member(updated.out, "config_hash"), old_hash);
  // The update outlasts the worker, and a later edit of the file has no effect.
  write_pipeline("  - set: {v: '3'}");
  ::kill(worker(), SIGKILL);

  EXPECT_EQ(counts(end_of_run(), "this_run."), "3000 3000 0");
  EXPECT_EQ(run(R"(sed 's/,"v":2//' out.jsonl)").out, read("in.jsonl"));
  EXPECT_EQ(run(R"(sed 's/.*"v":2.*/new/; s/{.*/old/' out.jsonl | uniq)").out, "old\nnew\n");
}

TEST_F(Control, ABadUpdateLeavesTheOldPipelineRunning) {
  start_following();
  const std::string hash = status("config_hash");
  write("taken.jsonl", "theirs\n");
  for (const auto& [change, cause] : {std::pair("steps.0.trouble.colour=red", "unknown key `colour`"),
                                      {"source.file.path=other.jsonl", "cannot change"},
                                      {"sink.file.path=taken.jsonl", "did not write it"}}) {
    const Exit refused = run(fmt::format("bycatch update p.yaml --set {}", change));
    EXPECT_EQ(refused.code, 2);
    EXPECT_THAT(refused.err, HasSubstr(cause));
  }
  append("in.jsonl", records(10, 20));
  EXPECT_TRUE(status_becomes("written", "20"));
  EXPECT_EQ(status("config_hash"), hash);
  EXPECT_EQ(read("out.jsonl") + read("taken.jsonl"), records(0, 20) + "theirs\n");
}

TEST_F(Control, AnEndlessSourcePausesInPlace) {
  write_pipeline("  - check: record.id < 10 || record.id >= 30", "thresholds: {pause: 50%, min_records: 20}");
  start_following();
  append("in.jsonl", records(10, 30));
  ASSERT_TRUE(status_becomes("state", "paused"));
  EXPECT_THAT(status("reason"), HasSubstr("over the pause threshold of 50%"));
  EXPECT_EQ(status("dead"), "20");
  append("in.jsonl", records(30, 31));
  run("bycatch resume p.yaml");
  EXPECT_TRUE(status_becomes("written", "11"));
  EXPECT_EQ(status("state"), "running");
}

TEST_F(Control, ACommandSeesWhatTheOneBeforeItDid) {
  start_following();
  for (int round = 0; round < 5; ++round) {
    const Exit exit =
        run("bycatch pause p.yaml && bycatch update p.yaml && bycatch resume p.yaml && "
            "for look in 1 2 3 4 5; do bycatch status p.yaml --json; done");
    EXPECT_EQ(exit.code, 0) << exit.err;
    EXPECT_THAT(exit.out, testing::Not(HasSubstr("paus")));
  }
}

TEST_F(Control, AnOutageShowsAndEndsByItself) {
  start_following("--set retry.base=20ms --set retry.outage_limit=1s");
  write("down", "");
  append("in.jsonl", records(10, 20));
  ASSERT_TRUE(status_becomes("state", "waiting"));
  EXPECT_EQ(status("reason"), "`trouble` is unavailable: an error of the type `outage`");
  ASSERT_TRUE(status_becomes("state", "paused"));
  EXPECT_EQ(status("backlog"), "10");
  run("rm down");
  EXPECT_TRUE(status_becomes("written", "20"));
  EXPECT_EQ(status("dead"), "0");
}

TEST_F(Control, AnOutageOverItsLimitExitsWith3) {
  write("in.jsonl", records(0, 50'000));
  write("down", "");
  const Exit exit = run_through("--set retry.base=20ms --set retry.outage_limit=300ms");
  EXPECT_EQ(exit.code, 3);
  EXPECT_LT(std::stoi(member(exit.out, "read")), 1000);
  EXPECT_THAT(status("reason"), HasSubstr("retry.outage_limit"));
  run("rm down");
  EXPECT_EQ(counts(run_through()), "50000 50000 0");
  EXPECT_EQ(run("sort out.jsonl").out, run("sort in.jsonl").out);
}

TEST_F(Control, ADrainDoesNotWaitOutABackoff) {
  write("in.jsonl", records(0, 2, {{0, "fail"}}));
  start_run("--set retry.base=2h --set retry.max=2h");
  ASSERT_TRUE(status_becomes("pending", "1"));
  ::kill(process_, SIGTERM);
  EXPECT_EQ(member(end_of_run().out, "state"), "drained");
  EXPECT_EQ(counts(run_through("--set retry.max=1ms")), "2 1 1");
  const std::string letter = letters().at(0);
  EXPECT_EQ(member(letter, "retry_count") + member(letter, "reason") + member(letter, "error_message"),
            "4max_retries_exceededthe service is busy");
}

class BlockedWrite : public Control {
 protected:
  void block() {
    write("in.jsonl", records(0, 100'000));
    process_ = start(fmt::format("mkfifo pipe; exec {} run p.yaml --set sink.file.path=- 1<>pipe", command));
    ASSERT_TRUE(status_becomes("state", "running"));
    pollfd has_room{.fd = ::open(path("pipe").c_str(), O_RDWR | O_CLOEXEC), .events = POLLOUT};
    EXPECT_TRUE(soon([&] { return ::poll(&has_room, 1, 0) == 0; }));
    ::close(has_room.fd);
  }
};

TEST_F(BlockedWrite, EndsAtTheDrainLimit) {
  ASSERT_NO_FATAL_FAILURE(block());
  ::kill(process_, SIGTERM);
  EXPECT_THAT(end_of_run().err, HasSubstr("cut short"));
  EXPECT_EQ(counts(run_through()), "100000 100000 0");
}

TEST_F(BlockedWrite, ASecondSignalCancelsIt) {
  ASSERT_NO_FATAL_FAILURE(block());
  ::kill(process_, SIGTERM);
  std::this_thread::sleep_for(100ms);
  ::kill(process_, SIGINT);
  EXPECT_THAT(end_of_run().err, HasSubstr("cut short"));
  EXPECT_EQ(counts(run_through()), "100000 100000 0");
}

TEST_F(Control, CancelLosesNothing) {
  write("in.jsonl", records(0, 2000, {}, "dawdle"));
  start_run("--set threads=2");
  ASSERT_TRUE(soon([&] { return !read("out.jsonl").empty(); }));
  EXPECT_EQ(member(run("bycatch cancel p.yaml --json").out, "state"), "cancelled");
  EXPECT_EQ(end_of_run().code, 0);
  run_through("--set threads=16");
  EXPECT_EQ(read("out.jsonl"), read("in.jsonl"));
}

TEST_F(Control, ErrorsCanBeReclassified) {
  write("in.jsonl", records(0, 2, {{0, "fail"}}));
  for (const auto& [action, result] : {std::pair("skip", "2 1 0"), {"pass", "2 2 0"}, {"validation", "2 1 1"}}) {
    run("rm -rf .bycatch out.jsonl");
    EXPECT_EQ(counts(run_through(fmt::format("--set steps.0.errors.busy={}", action))), result);
  }
  EXPECT_EQ(member(letters().at(0), "retry_count"), "0");
  EXPECT_THAT(run_through("--set sink.errors.busy=pass").err, HasSubstr("cannot `pass` here"));
}

TEST_F(Control, LackOfFilesOrSpaceStopsWithTheCause) {
  write("in.jsonl", records(0, 100'000));
  for (const auto& [limit, cause] : {std::pair("-n 8", "Too many open files"), {"-f 1000", "File too large"}}) {
    if (has_ubsan && std::string_view(limit).starts_with("-n")) continue;
    const Exit exit = run(fmt::format("ulimit {}; {} run p.yaml", limit, command));
    EXPECT_EQ(exit.code, 1);
    EXPECT_THAT(exit.err, HasSubstr(cause));
  }
  EXPECT_EQ(counts(run_through()), "100000 100000 0");
  EXPECT_TRUE(read("out.jsonl") == read("in.jsonl"));
  if (has_ubsan && !HasFailure()) GTEST_SKIP() << "all but the lack of files: UBSan opens a pipe to check an object";
}

TEST_F(Control, AFullDeviceStopsTheRunWithTheCauseAndLosesNothing) {
  write("in.jsonl", records(0, 10));
  const Exit exit = run(fmt::format("{} run p.yaml --set sink.file.path=- > /dev/full", command));
  EXPECT_EQ(exit.code, 1);
  EXPECT_THAT(exit.err, HasSubstr("No space left on device"));
  EXPECT_EQ(counts(run_through()), "10 10 0");
  EXPECT_EQ(read("out.jsonl"), read("in.jsonl"));
}

}  // namespace
}  // namespace bycatch::test
