#include "files/files.hpp"

#include <csignal>
#include <thread>

namespace bycatch::test {
namespace {

using namespace std::literals;

class ManyFiles : public FilesTest {
 protected:
  ~ManyFiles() override { stop(); }

  void follow() { process_ = start("exec bycatch run p.yaml"); }
  void stop() {
    if (process_ == 0) return;
    kill(process_, SIGTERM);
    wait(std::exchange(process_, 0));
  }
  void expect_soon(const std::string& wanted, const char* name = "out.jsonl") const {
    for (int turn = 0; turn < 1000 && !(has(name) && read(name) == wanted); ++turn) std::this_thread::sleep_for(10ms);
    EXPECT_EQ(read(name), wanted);
  }

 private:
  pid_t process_ = 0;
};

TEST_F(ManyFiles, GlobReadsWhatIsNewAndNeverItsOwnOutput) {
  for (const char* roll : {"", "roll: {size: 1MiB}"}) {
    run("rm -rf .bycatch *.jsonl");
    configure("path: '*.jsonl'", "path: out.jsonl, "s + roll);
    EXPECT_THAT(go().err, HasSubstr("no input file matches"));
    write("b.jsonl", ids(2, 3));
    write("a.jsonl", ids(1, 2));
    EXPECT_EQ(counts(go()), "2 2 0");
    append("a.jsonl", ids(3, 4));
    write("c.jsonl", ids(4, 5));
    EXPECT_EQ(counts(go()), "4 4 0");
    EXPECT_EQ(run("cat out*.jsonl").out, ids(1, 5));
  }
}

TEST_F(ManyFiles, ChangedFileIsNewIfAsked) {
  convert("in.jsonl", ids(0, 3), "on_change: new_file");
  write("in.jsonl", ids(0, 1) + ids(5, 8));
  EXPECT_EQ(counts(go()), "7 7 0");
  EXPECT_EQ(counts(go()), "7 7 0");
}

TEST_F(ManyFiles, FollowWaitsForWholeLinesThroughRotation) {
  configure("path: in.log, follow: true");
  write("in.log", ids(0, 1) + "{\"id\":");
  follow();
  expect_soon(ids(0, 1));
  append("in.log", "1}\n");
  expect_soon(ids(0, 2));
  run("mv in.log in.log.1");
  append("in.log.1", ids(2, 3));
  write("in.log", ids(3, 5));
  expect_soon(ids(0, 5));
  write("in.log", ids(3, 4) + ids(6, 9));
  const std::string so_far = ids(0, 5) + read("in.log");
  expect_soon(so_far);
  stop();

  append("in.log", ids(9, 10));
  run("gzip < in.log > in.log.2.gz");
  write("in.log", ids(10, 11));
  follow();
  expect_soon(so_far + ids(9, 11));
  stop();
  EXPECT_THAT(letters(), ElementsAre());
}

TEST_F(ManyFiles, ARotatedFileIsStillReadForAWhile) {
  configure("path: in.log, follow: true");
  write("in.log", ids(0, 1) + "{\"id\":");
  follow();
  expect_soon(ids(0, 1));
  run("mv in.log in.log.1");
  write("in.log", ids(1, 2));
  expect_soon(ids(0, 2));
  append("in.log.1", "2}\n");
  expect_soon(ids(0, 3));
}

TEST_F(ManyFiles, AGlobKnowsAFileUnderAnotherName) {
  write("in.log", ids(0, 1));
  configure("path: 'in*'");
  go();
  EXPECT_EQ(counts(run("bycatch run p.yaml --json --set \"source.file.path=$PWD/in*\"")), "1 1 0");
  configure("path: 'in*', on_change: new_file");
  run("mv in.log in.log.1");
  write("in.log", ids(1, 2));
  go();
  go();
  EXPECT_EQ(output(), ids(0, 2));
}

TEST_F(ManyFiles, RollingOverwritesOnlyAnEarlierOutput) {
  run("echo old | tee out-000001.jsonl out-000002.jsonl out-202401.jsonl");
  write("in", ids(0, 1));
  configure("path: in", "path: out.jsonl, mode: overwrite, roll: {size: 1MiB}");
  go();
  EXPECT_EQ(run("cat out-*").out, ids(0, 1) + "old\n");
}

TEST_F(ManyFiles, FollowedGlobTakesNewFilesAndRotatedOnesOnce) {
  configure("path: 'in*', follow: true");
  follow();
  write("in.log", ids(0, 1));
  expect_soon(ids(0, 1));
  run("mv in.log in.log.1");
  write("in.log", ids(1, 2));
  expect_soon(ids(0, 2));
  stop();
  run("mv in.log.1 in.log.2; mv in.log in.log.1");
  write("in.log", ids(2, 3));
  write("inz", ids(3, 4));
  follow();
  expect_soon(ids(0, 4));
}

TEST_F(ManyFiles, FileRollsByTimeWhileTheSourceIsIdle) {
  configure("path: in.log, follow: true", "path: out.jsonl, roll: {every: 200ms}");
  write("in.log", ids(0, 2));
  follow();
  expect_soon(ids(0, 2), "out-000001.jsonl");
  append("in.log", ids(2, 3));
  expect_soon(ids(2, 3), "out-000002.jsonl");
}

}  // namespace
}  // namespace bycatch::test
