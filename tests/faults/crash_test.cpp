#include <bycatch/bycatch.hpp>

#include "faults/trouble.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <numeric>

namespace bycatch::test {
namespace {

using Crash = TroubleTest;

TEST_F(Crash, OnlyTheGuiltyRecordsAreDead) {
  const std::map<int, std::string> trouble = {
      {0, "segfault"}, {700, "abort"}, {701, "overflow"}, {9000, "hang"}, {19'999, "segfault"}};
  write("in.jsonl", records(0, 20'000, trouble));
  write_pipeline("  - fields: {new: {default: 1}}\n  - remove: [new]");
  const Exit exit = run_through("--set limits.record_time=400ms");
  EXPECT_EQ(exit.code, 0) << exit.err;
  EXPECT_EQ(counts(exit, "this_run."), "20000 19995 5");
  EXPECT_THAT(exit.out, HasSubstr(R"("fields.new":19995)"));
  EXPECT_TRUE(read("out.jsonl") == without(read("in.jsonl"), trouble));

  std::vector<std::string> causes;
  for (const std::string& letter : letters())
    causes.push_back(
        fmt::format("{} {} {}", member(letter, "position"), member(letter, "reason"), member(letter, "error_type")));
  ASSERT_THAT(causes, ElementsAre("1 crashed SIGSEGV", "701 crashed SIGABRT", "702 crashed SIGSEGV",
                                  "9001 timed_out timed_out", "20000 crashed SIGSEGV"));
  EXPECT_THAT(lines_of(member(letters()[0], "stack_trace")).at(0), HasSubstr("write_to_nowhere"));
  EXPECT_THAT(member(letters()[2], "stack_trace"), HasSubstr("recurse"));
  // Without libbacktrace, a function that was inlined has no frame of its own.
  EXPECT_THAT(member(letters()[3], "stack_trace"), HasSubstr(is_cloud_build ? "sleep_for" : "wait_forever"));
  EXPECT_EQ(member(letters()[0], "step") + member(letters()[0], "category"), "troublepoison");
}

TEST_F(Crash, ARecordThatHoardsMemoryIsSetAside) {
  write("in.jsonl", records(0, 3, {{1, "hoard"}}));
  EXPECT_EQ(counts(run_through("--set limits.memory=4MiB")), "3 2 1");
  EXPECT_EQ(member(letters().at(0), "error_type"), "out_of_memory");
}

TEST_F(Crash, OneChildIsDeadAndItsSiblingsAreWrittenOnce) {
  write("p.yaml",
        "name: t\nsource: {file: in.jsonl}\nsink: {file: out.jsonl}\nsteps: [{split: record.all}, {trouble: {}}]");
  write("in.jsonl", R"({"all":[{"id":1},{"id":2,"do":"abort"},{"id":3}]})");
  EXPECT_EQ(counts(run_through()), "1 2 1");
  EXPECT_EQ(read("out.jsonl"), "{\"id\":1}\n{\"id\":3}\n");
}

TEST_F(Crash, WithOrderTooAndOnAPipe) {
  const std::map<int, std::string> trouble = {{5, "segfault"}, {30'000, "abort"}, {59'990, "segfault"}};
  write("in.jsonl", records(0, 60'000, trouble));
  for (const char* options : {"--set source.file.path=-", "--set order.key='record.id % 1000'"}) {
    const Exit exit =
        run(fmt::format("rm -rf .bycatch out.jsonl; cat in.jsonl | {} run p.yaml --json {}", command, options));
    EXPECT_EQ(counts(exit), "60000 59997 3") << exit.err;
    EXPECT_TRUE(read("out.jsonl") == without(read("in.jsonl"), trouble));
  }
  const Exit packed =
      run(fmt::format("rm -rf .bycatch out.jsonl; gzip < in.jsonl | {} run p.yaml --set source.file.path=-", command));
  EXPECT_THAT(packed.err, HasSubstr("only plain text on standard input"));
}

TEST_F(Crash, WhenEveryRecordCrashesTheThresholdPauses) {
  write("in.jsonl", records(0, 1000, {}, "segfault"));
  const Exit exit = run_through("--set thresholds.min_records=8 --set threads=1");
  EXPECT_EQ(exit.code, 3) << exit.err;
  EXPECT_LT(letters().size(), 50);
}

TEST_F(Crash, AnUnexplainedDeathBlamesNoRecord) {
  write("in.jsonl", records(0, 5, {{3, "exit"}}));
  const Exit exit = run_through();
  EXPECT_EQ(exit.code, 1);
  EXPECT_THAT(exit.err, HasSubstr("exited with code 7, 3 times in a row with no progress"));
  EXPECT_THAT(exit.err, HasSubstr("in.jsonl, positions 1 to 5"));
  EXPECT_THAT(letters(), ElementsAre());
}

TEST_F(Crash, AnOperatorsSignalsBlameNoRecord) {
  write("in.jsonl", records(0, 1, {}, "hang"));
  for (const int signal : {SIGKILL, SIGSEGV, SIGABRT}) {
    start_run();
    for (pid_t last = 0, kills = 0; kills < 3; ++kills) {
      ASSERT_TRUE(soon([&] { return worker() != 0 && worker() != last && status("state") == "running"; }));
      std::this_thread::sleep_for(50ms);
      ::kill(last = worker(), signal);
    }
    EXPECT_THAT(end_of_run().err, HasSubstr("no record is blamed"));
  }
  EXPECT_EQ(status("dead"), "0");
  EXPECT_EQ(read(".bycatch/t/marks"), "");
}

// UBSan would stop the program before the fault.
[[gnu::no_sanitize("undefined")]] int read_or_crash(int number) {
  const int* volatile place = number == 500 ? nullptr : &number;
  return *place;
}

class LibraryCrash : public testing::Test, public Folder {
 protected:
  RunResult run_job(bool supervise) const {
    std::vector<int> numbers(1000);
    std::iota(numbers.begin(), numbers.end(), 0);
    return from(numbers)
        .map("risky", [](int number) { return read_or_crash(number); })
        .to(file_sink(path("out")))
        .run({.name = "job", .state_dir = path("state"), .threads = 2, .supervise = supervise});
  }
};

TEST_F(LibraryCrash, SupervisionIsOneOption) {
  const RunResult result = run_job(true);
  EXPECT_EQ(result.this_run, (Ledger{.read = 1000, .written = 999, .dead = 1}));
  EXPECT_EQ(result.failures_by_step.at("risky"), 1);
  EXPECT_EQ(read("out"), run("seq 0 999 | grep -vx 500").out);
}

TEST_F(LibraryCrash, RestartsFromOutsideWorkToo) {
  std::vector<int> exits;
  while (exits.size() < 10 && (exits.empty() || exits.back() != 0)) {
    const pid_t child = ::fork();
    const rlimit no_core{};
    if (child == 0) ::_exit(::setrlimit(RLIMIT_CORE, &no_core) == 0 && run_job(false).ledger.dead == 1 ? 0 : 1);
    exits.push_back(wait(child).code);
  }
  EXPECT_THAT(exits, ElementsAre(128 + SIGSEGV, 128 + SIGSEGV, 128 + SIGSEGV, 0));
  EXPECT_EQ(read("out"), run("seq 0 999 | grep -vx 500").out);
}

}  // namespace
}  // namespace bycatch::test
