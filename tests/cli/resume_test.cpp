// Running again: after a clean stop, a signal, or a change to the files.

#include "io/file_system.hpp"
#include "support/deals.hpp"

#include <csignal>
#include <random>
#include <thread>

namespace bycatch::test {
namespace {

using namespace std::chrono_literals;

class Resume : public DealsTest {
 protected:
  std::string letters_without_times() const {
    return run("bycatch dlq export p.yaml | sed 's/,\"first_seen_at.*//'").out;
  }

  void wait_until_read(const std::string& count) const {
    for (int tries = 0; member(run("bycatch status p.yaml --json").out, "read") != count; ++tries) {
      ASSERT_LT(tries, 2000);
      std::this_thread::sleep_for(5ms);
    }
  }
  /// A run that reads a pipe, which stays open until the run ends.
  pid_t start_on_pipe() const {
    return start("mkfifo pipe; exec bycatch run p.yaml --json --set source.file.path=- 3<>pipe <pipe");
  }
  void feed(const std::string& text) const {
    write("feed", text);
    run("until [[ -p pipe ]]; do sleep 0.01; done; cat feed > pipe");
  }
};

TEST_F(Resume, ReadsOnlyWhatIsNew) {
  run_on(deals(100));
  EXPECT_EQ(counts(run("bycatch run p.yaml --json"), "this_run."), "0 0 0");
  append("in.jsonl", deals(50, 100));
  const Exit exit = run("bycatch run p.yaml --json");
  EXPECT_EQ(counts(exit, "this_run."), "50 48 2");
  EXPECT_EQ(counts(exit), "150 144 6");
  EXPECT_EQ(member(letters().back(), "position"), "132");
}

TEST_F(Resume, KilledAtAnyMomentGivesTheSameResult) {
  // A small memory limit makes epochs short, so that kills land in commits too.
  const std::string command = "exec bycatch run p.yaml --set limits.memory=4MiB";
  write("in.jsonl", deals(150'000));
  const auto began = std::chrono::steady_clock::now();
  ASSERT_EQ(run(command).code, 0);
  const auto whole_run = std::chrono::steady_clock::now() - began;
  const std::string output = read("out.jsonl");
  const std::string dead = letters_without_times();

  std::mt19937 random(1);
  int kills = 0;
  for (int round = 0; round < 4; ++round) {
    ASSERT_EQ(run("bycatch reset p.yaml --yes").code, 0);
    for (int attempt = 1;; ++attempt, ++kills) {
      const pid_t process = start(command);
      std::this_thread::sleep_for(whole_run * attempt * (random() % 100) / 500);
      ::kill(process, SIGKILL);
      const Exit exit = wait(process);
      if (exit.code == 0) break;
      ASSERT_EQ(exit.code, 128 + SIGKILL) << exit.err;
    }
    ASSERT_TRUE(read("out.jsonl") == output);
    ASSERT_TRUE(letters_without_times() == dead);
  }
  EXPECT_GT(kills, 3);
}

TEST_F(Resume, ChangedInputIsRefused) {
  const std::string input = deals(2000);
  run_on(input);
  const std::string output = read("out.jsonl");
  std::string edited = input;
  edited[input.find("some", input.size() / 2)] = 'S';
  for (const std::string& changed : {input.substr(0, 500), edited, edited + deals(5)}) {
    const Exit exit = run_on(changed);
    EXPECT_EQ(exit.code, 1);
    EXPECT_THAT(exit.err, HasSubstr("in.jsonl has changed"));
    EXPECT_TRUE(read("out.jsonl") == output);
  }
}

TEST_F(Resume, CopiedFolderGoesOn) {
  run_on(deals(50));
  append("in.jsonl", deals(50, 50));
  EXPECT_EQ(counts(run("mkdir copy; cp -r p.yaml *.jsonl .bycatch copy; bycatch run copy/p.yaml --json")), "100 96 4");
  EXPECT_EQ(lines_of(read("copy/out.jsonl")).size(), 96);
  EXPECT_EQ(lines_of(read("out.jsonl")).size(), 48);
}

TEST_F(Resume, ForeignOutputNeedsAMode) {
  write("out.jsonl", "theirs");
  EXPECT_THAT(run_on("{\"id\":1}").err, HasSubstr("this pipeline did not write it"));
  run("bycatch run p.yaml --set sink.file.mode=append");
  EXPECT_EQ(read("out.jsonl"), "theirs\n{\"id\":1}\n");
  run("bycatch reset p.yaml --yes");
  EXPECT_EQ(read("out.jsonl"), "theirs\n");

  run("bycatch run p.yaml --set sink.file.mode=overwrite");
  append("in.jsonl", "\n{\"id\":2}");
  run("bycatch run p.yaml --set sink.file.mode=overwrite");
  EXPECT_EQ(read("out.jsonl"), "{\"id\":1}\n{\"id\":2}\n");
  append("out.jsonl", "edit\n");
  EXPECT_EQ(run("bycatch run p.yaml --set sink.file.mode=overwrite").code, 1);
  EXPECT_EQ(lines_of(read("out.jsonl")).size(), 3);
}

TEST_F(Resume, AnEarlierOutputIsNeverOverwritten) {
  const std::string overwrite = "--set sink.file.mode=overwrite";
  run_on("{\"id\":1}\n", overwrite);
  run_on("{\"id\":1}\n{\"id\":2}\n", overwrite + " --set sink.file.path=other.jsonl");
  run_on("{\"id\":1}\n{\"id\":2}\n{\"id\":3}\n", overwrite);
  EXPECT_EQ(read("out.jsonl") + read("other.jsonl"), "{\"id\":1}\n{\"id\":3}\n{\"id\":2}\n");
  EXPECT_THAT(run("bycatch reset p.yaml --yes").err, HasSubstr("other.jsonl stay there"));
}

TEST_F(Resume, AnotherSpellingIsTheSameInput) {
  run_on(deals(50));
  EXPECT_EQ(counts(run("bycatch run p.yaml --json --set source.file.path=$PWD/in.jsonl")), "50 48 2");
}

TEST_F(Resume, NoOneAddsToAFileThatACrashWillCut) {
  const pid_t process = start_on_pipe();
  feed("a banner does not hold up a pipe\n{\"id\":1}\n");
  wait_until_read("2");
  ::kill(process, SIGKILL);
  wait(process);
  if (FileSystem().open(path("out.jsonl"), FileSystem::Mode::read)->owner_note().empty()) {
    GTEST_SKIP() << "the temporary folder's file system has no extended attributes";
  }
  const std::string other = "--set name=other --set sink.file.mode=append";
  EXPECT_THAT(run_on("{\"id\":2}\n", other).err, HasSubstr("did not finish writing"));
  run("bycatch run p.yaml --set source.file.path=-");
  EXPECT_EQ(run_on("{\"id\":2}\n", other).code, 0);
  EXPECT_EQ(read("out.jsonl"), "{\"id\":1}\n{\"id\":2}\n");
}

TEST_F(Resume, OutputMovedAfterACleanStopBeginsAnew) {
  run_on("{\"id\":1}\n");
  append("in.jsonl", "{\"id\":2}\n");
  EXPECT_EQ(run("mv out.jsonl old.jsonl; bycatch run p.yaml").code, 0);
  EXPECT_EQ(read("out.jsonl"), "{\"id\":2}\n");
}

TEST_F(Resume, CrashKeepsWhatWasCutAndWhatWasSpooled) {
  const pid_t process = start_on_pipe();
  feed("{\"id\":1}\n{\"id\":2}");
  wait_until_read("1");
  const Exit second = run("bycatch run p.yaml");
  EXPECT_THAT(second.err, HasSubstr(fmt::format("locked by process {}", process)));
  ::kill(process, SIGKILL);
  wait(process);
  // The worker dies a moment after its supervisor.
  run("for _ in $(seq 500); do bycatch status p.yaml | grep -q running || break; done");
  EXPECT_EQ(member(run("bycatch status p.yaml --json").out, "state"), "interrupted");

  append("out.jsonl", "uncommitted");
  EXPECT_THAT(run("mv out.jsonl away; bycatch run p.yaml --set source.file.path=-; mv away out.jsonl").err,
              HasSubstr("put that file back"));
  EXPECT_EQ(counts(run(R"(echo '{"id":3}' | bycatch run p.yaml --json --set source.file.path=-)")), "3 3 0");
  EXPECT_EQ(read("out.jsonl"), "{\"id\":1}\n{\"id\":2}\n{\"id\":3}\n");
  EXPECT_EQ(run("cat .bycatch/deals/cut/*; ls .bycatch/deals/spool").out, "uncommitted");
}

TEST_F(Resume, SignalDrains) {
  const pid_t process = start_on_pipe();
  feed(deals(50));
  wait_until_read("50");
  EXPECT_EQ(member(run("bycatch status p.yaml --json").out, "state"), "running");
  ::kill(process, SIGTERM);
  const Exit exit = wait(process);
  EXPECT_EQ(exit.code, 0);
  EXPECT_EQ(member(exit.out, "state"), "drained");
  EXPECT_EQ(counts(exit), "50 48 2");
}

TEST_F(Resume, AnUntouchedFileIsNotReadAgainButAnEditIsStillSeen) {
  write("in.jsonl", deals(20'000) + run("yes {} | head -n 50000").out + deals(20'000));
  std::this_thread::sleep_for(2s);  // A newer file has no stamp.
  EXPECT_EQ(run("bycatch run p.yaml").code, 3);
  EXPECT_EQ(counts(run("bycatch run p.yaml --json --set thresholds.pause=off")), "90000 38400 51600");
  append("in.jsonl", deals(1));
  EXPECT_EQ(counts(run("bycatch run p.yaml --json"), "this_run."), "1 1 0");
  EXPECT_THAT(run("printf 9 | dd of=in.jsonl bs=1 seek=6 conv=notrunc; bycatch run p.yaml").err,
              HasSubstr("has changed"));
}

TEST_F(Resume, PauseCommitsAndContinues) {
  std::string input;
  for (int id = 0; id < 100'000; ++id) input += id % 2 == 0 ? "{}\n" : fmt::format("{{\"id\":{}}}\n", id);
  const Exit exit = run_on(input);
  EXPECT_EQ(exit.code, 3);
  EXPECT_EQ(std::to_string(letters().size()), member(exit.out, "dead"));
  EXPECT_EQ(counts(run("bycatch run p.yaml --json --set thresholds.pause=off")), "100000 50000 50000");
}

TEST_F(Resume, DamagedOrNewerStateIsRefusedAndLeftAlone) {
  run_on(deals(50));
  for (const auto& [damage, cause] :
       {std::pair("printf '\\0\\0\\0\\77' | dd of=$db bs=1 seek=60 conv=notrunc", "newer Bycatch"),
        {"yes | head -c 9000 > $db", "damaged"}}) {
    run(fmt::format("db=.bycatch/deals/state.db; {}", damage));
    const std::string before = read(".bycatch/deals/state.db");
    const Exit exit = run("bycatch run p.yaml");
    EXPECT_EQ(exit.code, 1);
    EXPECT_THAT(exit.err, HasSubstr(cause));
    EXPECT_TRUE(read(".bycatch/deals/state.db") == before);
  }
  EXPECT_EQ(run("bycatch reset p.yaml --yes && rm out.jsonl && bycatch run p.yaml").code, 0);
}

}  // namespace
}  // namespace bycatch::test
