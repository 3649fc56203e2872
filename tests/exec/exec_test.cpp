#include "support/deals.hpp"

#include <csignal>
#include <filesystem>

namespace bycatch::test {
namespace {

using testing::AllOf;
using testing::SizeIs;

/// A version manager's stand-in takes ten times as long to start.
const char* const python = std::filesystem::exists("/usr/bin/python3") ? "/usr/bin/python3" : "python3";

class Exec : public DealsTest {
 protected:
  /// The program runs `each` for every record `r`, and then answers with its `id` as `echo`, unless `each` continues.
  void with_program(const std::string& each, const std::string& timeout = "20s") {
    write("program.py", fmt::format(R"(import json, os, sys, time
for line in sys.stdin:
    r = json.loads(line); id = r["id"]
    {}
    print(json.dumps({{"record": r | {{"echo": id}}}}))
)",
                                    each));
    with_command(fmt::format("[{}, -uSE, program.py], timeout: {}", python, timeout));
  }
  void with_command(const std::string& command) {
    write("p.yaml", fmt::format(R"(name: deals
source: {{file: in.jsonl}}
steps: [{{exec: {{command: {}}}}}]
sink: {{file: out.jsonl}}
retry: {{base: 10ms}}
)",
                                command));
  }

  static std::string records(int count, std::size_t padding = 0) {
    std::string text;
    for (int id = 0; id < count; ++id)
      text += fmt::format("{{\"id\":{},\"pad\":\"{}\"}}\n", id, std::string(padding, 'x'));
    return text;
  }
  /// Returns the dead letter, after checking that the others were written in order, each with its own answer.
  std::string only_dead_of(int count, int guilty) {
    const Exit exit = run_on(records(count));
    EXPECT_EQ(counts(exit), fmt::format("{} {} 1", count, count - 1)) << exit.err;
    int id = 0;
    for (const std::string& line : lines_of(read("out.jsonl"))) {
      id += id == guilty ? 1 : 0;
      EXPECT_EQ(member(line, "echo"), std::to_string(id++));
    }
    std::string letter = letters().at(0);
    EXPECT_EQ(member(letter, "position"), std::to_string(guilty + 1));
    return letter;
  }
  void expect_fatal(const std::string& words) {
    const Exit exit = run_on(records(20));
    EXPECT_EQ(exit.code, 1);
    EXPECT_THAT(exit.err, HasSubstr(words));
    EXPECT_THAT(letters(), SizeIs(0));
  }
  void wait_for(const std::string& condition) const {
    ASSERT_EQ(run("for i in {1..2000}; do " + condition + " && exit; sleep 0.01; done; exit 1").code, 0) << condition;
  }
};

TEST_F(Exec, AnswersAreRecordsFiltersOrErrors) {
  with_program(R"(if id == 1: print('{"filter": true}'); continue
    if id == 2: print('{"error": {"category": "validation", "type": "odd", "message": "no good"}}'); continue
    if id == 3 and not os.path.exists("tried"):
        open("tried", "w"); print('{"error": {"category": "retryable"}}'); continue)");
  write("in.jsonl", records(5));
  const Exit exit = run("mkdir elsewhere; cd elsewhere; bycatch run ../p.yaml --json");
  EXPECT_EQ(counts(exit) + " " + member(exit.out, "filtered"), "5 3 1 1") << exit.err;
  EXPECT_EQ(member(letters().at(0), "error_type") + ": " + member(letters().at(0), "error_message"), "odd: no good");
  EXPECT_TRUE(has("tried"));
}

TEST_F(Exec, FullPipesDoNotDeadlock) {
  with_program("sys.stderr.write(line)");
  EXPECT_EQ(counts(run_on(records(3000, 100) + records(5, 1'000'000))), "3005 3005 0");
}

TEST_F(Exec, NoShellSeesTheArguments) {
  with_command(R"([sed, -u, 's/.*/{"record":"$(touch x); *"}/'])");
  run_on(records(1));
  EXPECT_EQ(read("out.jsonl"), "\"$(touch x); *\"\n");
  with_command("sed -u p");
  EXPECT_THAT(run("bycatch check p.yaml").err, HasSubstr("no shell splits it"));
}

TEST_F(Exec, ARecordThatKillsItIsDeadOnItsThirdTime) {
  with_program(
      R"(if id == 37: open("tries", "a").write("x"); sys.stderr.write("last words\n"); os.kill(os.getpid(), 11))");
  const std::string letter = only_dead_of(300, 37);
  EXPECT_EQ(member(letter, "category") + " " + member(letter, "reason"), "poison crashed");
  EXPECT_THAT(member(letter, "stack_trace"), AllOf(HasSubstr("SIGSEGV"), HasSubstr("last words")));
  EXPECT_EQ(read("tries"), "xxx");
}

TEST_F(Exec, ACrashThatDoesNotRepeatBlamesNoRecord) {
  with_program(R"(if id == 5 and not os.path.exists("tried"): open("tried", "w"); os._exit(9))");
  EXPECT_EQ(counts(run_on(records(20))), "20 20 0");
}

TEST_F(Exec, AnswersLostInABufferDoNotShiftTheBlame) {
  write("program.py", R"(import json, os
while text := os.read(0, 1 << 20):
    ids = [json.loads(line)["id"] for line in text.splitlines()]
    if 5 in ids: os._exit(3)
    os.write(1, "".join('{"record": {"echo": %d}}\n' % id for id in ids).encode())
)");
  with_command(fmt::format("[{}, -SE, program.py]", python));
  EXPECT_THAT(only_dead_of(8, 5), HasSubstr("exited with code 3"));
}

TEST_F(Exec, ARecordThatHangsItIsTimedOut) {
  with_program("if id == 3: time.sleep(100)", "400ms");
  EXPECT_EQ(member(only_dead_of(8, 3), "reason"), "timed_out");
}

TEST_F(Exec, AMissingAnswerShiftsNoOther) {
  with_program("if id == 3: continue", "400ms");
  EXPECT_EQ(member(only_dead_of(8, 3), "reason"), "timed_out");
}

TEST_F(Exec, AnExtraAnswerShiftsNoOther) {
  with_program(R"(if id == 3: sys.stdout.write('{"record": {"echo": "extra"}}\n'))");
  EXPECT_THAT(only_dead_of(8, 3), HasSubstr("an answer too many"));
}

TEST_F(Exec, NorDoesOneJustBeforeACrash) {
  with_program(R"(if id == 2: print('{"filter": true}')
    if id == 5: os._exit(1))");
  EXPECT_EQ(counts(run_on(records(8))), "8 6 2");
  EXPECT_THAT(letters(), ElementsAre(HasSubstr("\"position\":3"), HasSubstr("\"position\":6")));
}

TEST_F(Exec, AProgramMayExitWhenItLikesAfterAnAnswer) {
  with_command(R"([sh, -c, "read line; printf '{\"record\": %s}' \"$line\"; exit 1"])");
  EXPECT_EQ(counts(run_on(records(12))), "12 12 0");
  EXPECT_EQ(read("out.jsonl"), records(12));
}

TEST_F(Exec, AStrayLineShiftsNoAnswer) {
  with_program(R"(if id == 3: print("debug"))");
  EXPECT_THAT(only_dead_of(8, 3), HasSubstr("it is not a JSON object): debug"));
}

TEST_F(Exec, AnAnswerThatComesTooLateToUndoStopsTheRun) {
  with_command(R"([sh, -c, "read line; echo '{\"record\": 1}'; read line; echo '{\"record\": 2}'"])");
  const Exit exit = run_on(records(1));
  EXPECT_EQ(exit.code, 1);
  EXPECT_THAT(exit.err, HasSubstr("more answers than it got records"));
}

TEST_F(Exec, AnEndlessLineIsCutOff) {
  with_program(R"(while id == 3: sys.stdout.write("x" * 65536))");
  append("p.yaml", "limits: {record_size: 1MiB}\n");
  EXPECT_EQ(member(only_dead_of(8, 3), "reason"), "too_large");
}

TEST_F(Exec, AProgramThatIsBrokenByItselfIsFatal) {
  with_command("[./missing]");
  expect_fatal("cannot start `./missing`: No such file");
  with_command("[sh, -c, 'echo no such module >&2; exit 2']");
  expect_fatal("exited with code 2 before it got any record; its standard error ends with");
  with_command("[sh, -c, 'echo Welcome; cat']");
  expect_fatal("before it got any record: Welcome");
  with_command("[sleep, '100'], timeout: 50ms");
  expect_fatal("does not read its standard input");
}

TEST_F(Exec, AProgramThatNeverFlushesIsToldSo) {
  with_command(R"([sed, 's/.*/{"record":&}/'], timeout: 300ms)");
  expect_fatal("flush its output");
}

TEST_F(Exec, CtrlCDrainsWithoutKillingIt) {
  with_program(R"(open("seen", "a").write("x")
    while not os.path.exists("go"): time.sleep(0.01))");
  write("in.jsonl", records(3));
  const pid_t process = start("exec setsid bycatch run p.yaml --json");
  wait_for("[[ -e seen ]]");
  ::kill(-process, SIGINT);
  wait_for("bycatch status p.yaml --json | grep -q draining");
  write("go", "");
  EXPECT_EQ(counts(wait(process)), "3 3 0");
  EXPECT_EQ(read("seen"), "xxx");
}

TEST_F(Exec, ACancelDoesNotWaitForIt) {
  with_program(R"(open("seen", "w"); time.sleep(1000))", "1h");
  write("in.jsonl", records(3));
  const pid_t process = start("exec bycatch run p.yaml --json");
  wait_for("[[ -e seen ]]");
  run("bycatch cancel p.yaml");
  EXPECT_EQ(member(wait(process).out, "dead"), "0");
  with_program("pass");
  EXPECT_EQ(counts(run("bycatch run p.yaml --json")), "3 3 0");
}

TEST_F(Exec, NeitherItNorItsChildrenOutliveAKill) {
  with_command("[sh, -c, 'read line; sleep 60 & echo $$ $! > new; mv new ids; wait']");
  write("in.jsonl", records(1));
  const pid_t process = start("exec bycatch run p.yaml");
  wait_for("[[ -e ids ]]");
  ::kill(process, SIGKILL);
  wait(process);
  wait_for("read first second < ids && ! grep -qs '^State:.[RSD]' /proc/{$first,$second}/status");
}

TEST_F(Exec, AProgramThatDiesOnEveryRecordForAWhileKillsFew) {
  with_program("open('deaths', 'a').write('x'); assert os.path.getsize('deaths') > 45");
  const Exit exit = run_on(records(100));
  EXPECT_EQ(member(exit.out, "pending"), "0") << exit.err;
  EXPECT_GE(std::stoi(member(exit.out, "written")), 92);
}

TEST_F(Exec, AnOutageIsLoggedByItsTypeSinceItsWordsMayBeARecords) {
  with_program(
      R"(print('{"error": {"category": "outage", "type": "no_db", "message": "cannot save Ann"}}'); continue)");
  write("in.jsonl", records(1));
  const Exit exit = run("bycatch run p.yaml --set retry.outage_limit=300ms");
  EXPECT_EQ(exit.code, 3);
  EXPECT_THAT(exit.err + exit.out + run("bycatch status p.yaml").out, AllOf(HasSubstr("no_db"), Not(HasSubstr("Ann"))));
}

}  // namespace
}  // namespace bycatch::test
