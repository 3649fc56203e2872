#include "config/pipeline_file.hpp"
#include "files/files.hpp"
#include "store/state_folder.hpp"
#include "support/faulty_files.hpp"

namespace bycatch::test {
namespace {

using Output = FilesTest;

TEST_F(Output, TableKeepsItsColumnsAndCutsNothing) {
  configure("path: in.jsonl", "path: out.csv");
  write("in.jsonl", R"(7
{"a":-1.5,"b":"x,\"y\"\n"}
{"b":"=1+1","a":"-2"}
{"a":1,"c":2}
)");
  EXPECT_EQ(counts(go()), "4 2 2");
  append("in.jsonl", R"({"b":[1,2]}
{"a":"","b":null}
{"c":2}
)");
  EXPECT_EQ(counts(go()), "7 4 3");
  EXPECT_EQ(read("out.csv"), "a,b\n-1.5,\"x,\"\"y\"\"\n\"\n-2,\"'=1+1\"\n,\"[1,2]\"\n\"\",\n");
  EXPECT_EQ(member(letters().at(2), "error_type"), "no_column");
}

TEST_F(Output, TableOptions) {
  write("in.jsonl", R"({"a":"=1"})");
  configure("path: in.jsonl",
            "path: '-', format: csv, delimiter: tab, columns: [b, a], null: NA, escape_formulas: false");
  EXPECT_EQ(run("bycatch run p.yaml").out, "b\ta\nNA\t=1\n");
}

TEST_F(Output, AppendingFollowsTheHeaderThatIsThere) {
  write("in.jsonl", R"({"a":1,"b":2})");
  write("out.csv", "b,a\n");
  configure("path: in.jsonl", "path: out.csv, mode: append");
  go();
  EXPECT_EQ(read("out.csv"), "b,a\n2,1\n");
}

TEST_F(Output, RolledFilesEachHaveAHeaderAndGoWithReset) {
  write("in.jsonl", ids(10, 15));
  configure("path: in.jsonl", "path: out/a.csv, roll: {size: 9}");
  go();
  EXPECT_EQ(run("cat out/*").out, "id\n10\n11\nid\n12\n13\nid\n14\n");
  run("bycatch reset p.yaml --yes");
  EXPECT_EQ(run("ls out").out, "");
  write("out/a-000002.csv", "mine");
  EXPECT_THAT(go().err, HasSubstr("did not write it"));
}

TEST_F(Output, RolledFilesAppearOnceWhereverThePowerFails) {
  write("in.jsonl", deals(400));
  configure("path: in.jsonl", "path: out/a.csv, roll: {size: 4KiB}");
  FileSystem real_files;
  Clock clock;
  const auto run_with = [&](FileSystem& files) {
    config::Loaded loaded = config::load({path("p.yaml"), {"threads=2"}}, config::Registry::built_in(), real_files);
    StateFolder folder(real_files, loaded.state_dir);
    folder.lock();
    const auto store = folder.open_to_write("p", clock);
    // With this little memory, each dead letter ends an epoch.
    loaded.pipeline.limits.memory_bytes = 1024;
    run_pipeline(loaded.pipeline, {.store = *store, .clock = clock, .context = {&files, folder.path()}});
  };
  // As a consumer would, it takes the finished files away.
  const auto take_rows = [&] { return run("cat out/* | grep -v ^id; rm -f out/*").out; };
  run_with(real_files);
  const std::string undisturbed = take_rows();
  ASSERT_EQ(lines_of(undisturbed).size(), 392);
  for (int call = 0, has_died = 1; has_died != 0; ++call) {
    real_files.remove(path(".bycatch"));
    FaultyFiles first(call, false);
    run_with(first);
    first.cut_power();
    has_died = first.has_died() ? 1 : 0;
    std::string rows = take_rows();
    FaultyFiles second(call % 11, false);
    run_with(second);
    second.cut_power();
    run_with(real_files);
    rows += take_rows();
    ASSERT_TRUE(rows == undisturbed) << "after call " << call;
  }
}

}  // namespace
}  // namespace bycatch::test
