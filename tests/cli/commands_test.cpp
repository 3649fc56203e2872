#include "store/sqlite/database.hpp"
#include "support/deals.hpp"

namespace bycatch::test {
namespace {

using Commands = DealsTest;

TEST_F(Commands, InitWritesAPipelineThatRuns) {
  const Exit exit =
      run("bycatch init jobs/new.yaml >&2 && bycatch check jobs/new.yaml >&2 && bycatch run jobs/new.yaml --json");
  EXPECT_EQ(counts(exit), "3 2 1") << exit.err;
  EXPECT_EQ(run("bycatch init jobs/new.yaml").code, 2);
}

TEST_F(Commands, TheDemoGivesWhatTheReadmeShows) {
  const Exit exit = run("cp " BYCATCH_SOURCE_DIR "/examples/deals/deals.* . && bycatch run deals.yaml | tail -n +2");
  EXPECT_THAT(exit.out, HasSubstr("clean: amount: must be at least 0"));
  EXPECT_THAT(run("cat " BYCATCH_SOURCE_DIR "/README.md").out, HasSubstr(exit.out));
}

TEST_F(Commands, TheReferencePageIsCurrent) {
  EXPECT_EQ(run("bycatch reference | diff - " BYCATCH_SOURCE_DIR "/docs/reference.md").out, "");
  EXPECT_THAT(run("cat " BYCATCH_SOURCE_DIR "/docs/reference.md").out, HasSubstr("`fields.NAME.type`"));
}

TEST_F(Commands, TheManualsNameEveryArgumentAndExitCode) {
  EXPECT_THAT(run("bycatch reference commands").out, HasSubstr("\n## bycatch eval EXPR\n"));
  EXPECT_THAT(run("bycatch reference man").out, HasSubstr(".TP\n.B 3\n\\&The run has paused."));
}

TEST_F(Commands, CompletesCommandsOptionsAndChoices) {
  EXPECT_EQ(run("bycatch complete dlq re").out, "replay\n");
  EXPECT_EQ(run("bycatch complete run p.yaml --str").out, "--strict\n");
  EXPECT_EQ(run("bycatch complete run p.yaml --log-format ''").out, "text\njson\n");
  EXPECT_EQ(run("bycatch complete reference ''").out, "commands\nman\n");
  EXPECT_EQ(run("bycatch complete reference man ''; bycatch complete run ''").out, "");
}

TEST_F(Commands, TryTouchesNothing) {
  write("other.jsonl", "{\"id\":1}\n{}\n{\"id\":3}\n");
  const Exit exit = run("bycatch try p.yaml --input other.jsonl --limit 2");
  EXPECT_EQ(exit.out, "{\"id\":1}\n");
  EXPECT_THAT(exit.err, HasSubstr("other.jsonl:2: dead in clean: id: required, but missing"));
  EXPECT_EQ(lines_of(run("bycatch try p.yaml --input - --json < other.jsonl").out).size(), 3);
  EXPECT_FALSE(has(".bycatch") || has("out.jsonl"));
}

TEST_F(Commands, ExitCodes) {
  EXPECT_EQ(run("bycatch run p.yaml").code, 2);
  EXPECT_FALSE(has("out.jsonl"));
  EXPECT_EQ(run("bycatch run missing.yaml").code, 2);
  EXPECT_EQ(run("bycatch run p.yaml --wrong").code, 2);
  EXPECT_THAT(run("bycatch stauts p.yaml").err, HasSubstr("did you mean `status`?"));
  EXPECT_EQ(run_on("{}\n").code, 4);
  EXPECT_EQ(run_on("{}\n", "--strict").code, 0);
  EXPECT_EQ(run_on("{}\n{\"id\":1}\n{}\n", "--strict").code, 4);
  EXPECT_EQ(run_on("{}\n{\"id\":1}\n{}\n{\"id\":2}\n", "--set sink.file.path=/dev/full").code, 1);
  EXPECT_EQ(counts(run("bycatch status p.yaml --json")), "3 1 2");
}

TEST_F(Commands, PipesKeepRecordsApartFromTheSummary) {
  const std::string command =
      R"(printf '{"id":1}\n{}\n' | bycatch run p.yaml --json --set source.file.path=- --set sink.file.path=-)";
  run(command);
  const Exit exit = run(command);
  EXPECT_EQ(exit.out, "{\"id\":1}\n");
  EXPECT_EQ(member(exit.err, "read"), "4");
  EXPECT_EQ(member(letters().at(1), "source_topic"), "stdin");
}

TEST_F(Commands, SummaryCountsDefaultsAndHoldsNoValues) {
  write("in.jsonl", "{\"id\":1}\n{\"id\":2,\"amount\":\"hunter2\"}\n");
  const Exit exit = run("bycatch run p.yaml --set steps.clean.fields.amount.default=0");
  EXPECT_THAT(exit.out, HasSubstr("Defaults used:\n          1  clean: amount\n"));
  EXPECT_THAT(exit.out + exit.err, Not(HasSubstr("hunter2")));
}

TEST_F(Commands, ResetAsksFirst) {
  run_on(deals(50));
  const Exit declined = run("bycatch reset p.yaml");
  EXPECT_EQ(declined.code, 2);
  EXPECT_THAT(declined.err, HasSubstr("2 open dead letters"));
  EXPECT_TRUE(has("out.jsonl"));
  EXPECT_EQ(run("echo y | bycatch reset p.yaml").code, 0);
  EXPECT_FALSE(has("out.jsonl"));
  EXPECT_EQ(member(run("bycatch status p.yaml --json").out, "state"), "new");
  EXPECT_EQ(counts(run("bycatch run p.yaml --json")), "50 48 2");
}

TEST_F(Commands, ResetLeavesWhatIsNotItsOwn) {
  run_on(deals(50));
  EXPECT_EQ(run("bycatch reset p.yaml --yes --set name=other --set state_dir=.bycatch/deals").code, 2);
  EXPECT_EQ(run("mkdir cut; bycatch reset p.yaml --yes --set state_dir=.").code, 2);
  EXPECT_TRUE(has("cut") && has("out.jsonl"));
}

TEST_F(Commands, DeadLettersCanBeSelected) {
  run_on(deals(900));
  const auto count = [&](const std::string& options) {
    return lines_of(run("bycatch dlq list p.yaml --json " + options).out).size();
  };
  EXPECT_EQ(count(""), 36);
  EXPECT_EQ(count("--category poison"), 18);
  EXPECT_EQ(count("--step clean --limit 5"), 5);
  EXPECT_EQ(count("--group " + member(letters().at(0), "group")), 18);
  EXPECT_EQ(count("--id 3 --id 4 --since 1h"), 2);
  EXPECT_EQ(count("--since 2999-01-01"), 0);
  EXPECT_THAT(run("bycatch dlq list p.yaml").err, HasSubstr("--all"));
  EXPECT_EQ(run("bycatch dlq show p.yaml 999").code, 2);
  EXPECT_THAT(run("bycatch dlq show .bycatch/deals 1").out, HasSubstr("p.yaml:7:7"));
}

TEST_F(Commands, TheViewAgreesWithTheExport) {
  run_on("{\"id\":1}\n{}\n\xFF\n" + std::string(3'000'000, 'x'), "--set limits.record_size=1KiB");
  EXPECT_EQ(run("stat -c %a .bycatch/deals .bycatch/deals/state.db").out, "700\n600\n");
  const std::vector<std::string> exported = letters();
  sqlite::Database database(path(".bycatch/deals/state.db"));
  for (const char* column :
       {"id",         "pipeline_name", "step",        "group",        "category",    "reason",
        "error_type", "error_message", "stack_trace", "source_topic", "position",    "key",
        "headers",    "raw_message",   "raw_base64",  "element",      "retry_count", "first_seen_at",
        "failed_at",  "resolved_at",   "resolution"}) {
    sql::Query row = database.query(fmt::format("SELECT [{}] FROM dead_letter_queue ORDER BY id", column));
    for (const std::string& letter : exported) {
      ASSERT_TRUE(row.next());
      const std::string value = member(letter, column);
      EXPECT_TRUE(row.optional_text(0).value_or("null") == (value == "(missing)" ? "null" : value)) << column;
    }
  }
  EXPECT_EQ(exported.size(), 3);
}

}  // namespace
}  // namespace bycatch::test
