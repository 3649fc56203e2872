#include "config/pipeline_file.hpp"
#include "triage/dry_replay.hpp"
#include "triage/letters.hpp"

namespace bycatch::test {
namespace {

using Replay = TriageTest;
constexpr const char* alias = "aliases: [total]";
constexpr const char* followed = "path: in.jsonl, follow: true";

TEST_F(Replay, ARenamedFieldIsMendedWhileThePipelineRuns) {
  configure("", "", followed);
  write("in.jsonl", "{\"id\":0,\"amount\":1}\n");
  Background pipeline(*this, "bycatch run p.yaml");
  append("in.jsonl", renamed_deals(40'000, 1));
  ASSERT_TRUE(eventually([&] { return ledger() == "40001 1 0 40000 0"; }));

  const std::string group = dlq("groups", "--json").out;
  ASSERT_EQ(lines_of(group).size(), 1);
  EXPECT_EQ(members(group, {"count", "share", "trend", "pattern", "example.raw_message"}),
            R"(40000 1 new amount: required, but missing {"id":1,"total":1})");
  const std::string selection = "--json --group " + member(group, "group");
  EXPECT_EQ(members(dlq("replay", selection + " --dry-run").out, {"would_fix", "would_fail"}), "0 40000");

  configure(alias, "", followed);
  const Exit trial = dlq("replay", selection + " --dry-run");
  EXPECT_EQ(members(trial.out, {"would_fix", "would_fail"}), "40000 0");
  EXPECT_THAT(trial.err, HasSubstr("bycatch update p.yaml"));
  const Exit too_early = dlq("replay", selection);
  EXPECT_EQ(too_early.code, 2);
  EXPECT_THAT(too_early.err, HasSubstr("bycatch update p.yaml"));
  EXPECT_EQ(ledger(), "40001 1 0 40000 0");

  ASSERT_EQ(run("bycatch update p.yaml").code, 0);
  EXPECT_EQ(members(dlq("replay", selection).out, {"state", "fixed", "failed"}), "finished 40000 0");
  append("in.jsonl", renamed_deals(1, 40'001));
  EXPECT_TRUE(eventually([&] { return ledger() == "40002 40002 0 0 0"; }));
  EXPECT_EQ(pipeline.stop(SIGTERM).code, 0);
  EXPECT_TRUE(holds_each_once("out.jsonl", 40'002));
  EXPECT_EQ(letter(1, "resolution"), "reprocessed");
}

TEST_F(Replay, APausedPipelineIsNotWaitedFor) {
  configure("", "", followed);
  write("in.jsonl", renamed_deals(3));
  Background pipeline(*this, "bycatch run p.yaml --set threads=1");
  ASSERT_TRUE(eventually([&] { return ledger() == "3 0 0 3 0"; }));
  configure(alias, "", followed);
  ASSERT_EQ(run("bycatch update p.yaml && bycatch pause p.yaml").code, 0);
  const Exit replay = dlq("replay", "--all");
  EXPECT_EQ(replay.code, 3);
  EXPECT_THAT(replay.err, HasSubstr("bycatch resume"));
  EXPECT_EQ(member(dlq("discard", "--all --json").out, "discarded"), "0");
  run("bycatch resume p.yaml");
  EXPECT_TRUE(eventually([&] { return ledger() == "3 3 0 0 0"; }));
}

TEST_F(Replay, ALetterThatFailsAHundredTimesStaysOneEntry) {
  const std::string record = R"({"id":123456789012345678901234567890,  "amount":-1})";
  run_on(record + "\n");
  const std::string first_seen_at = letter(1, "first_seen_at");
  const std::string size = "stat -c %s .bycatch/deals/state.db";
  const std::string replays = "for i in $(seq 50); do bycatch dlq replay p.yaml --all >/dev/null || exit; done; ";
  const std::string halfway = run(replays + size).out;
  EXPECT_EQ(run(replays + size).out, halfway);
  ASSERT_EQ(letters().size(), 1);
  EXPECT_EQ(members(letters()[0], {"id", "retry_count", "first_seen_at", "raw_message"}),
            "1 100 " + first_seen_at + " " + record);
  EXPECT_EQ(dlq("replay", "--all --strict").code, 4);
}

TEST_F(Replay, KilledHalfwayAndRunAgainItIsOnePass) {
  std::string input;
  for (int id = 0; id < 2000; ++id) input += renamed_deals(1, id) + "{\"id\":-1,\"total\":-1}\n";
  run_on(input);
  configure(alias);
  Background first(*this, "bycatch dlq replay p.yaml --all --rate 50");
  ASSERT_TRUE(eventually([&] { return letter(4, "retry_count") == "1"; }));
  first.stop(SIGKILL);

  EXPECT_EQ(members(dlq("replay", "--all --json").out, {"resumed", "selected", "fixed", "failed"}),
            "true 4000 2000 2000");
  EXPECT_THAT(column(dlq("export").out, "retry_count"), testing::AllOf(testing::SizeIs(2000), testing::Each("1")));
  EXPECT_TRUE(holds_each_once("out.jsonl", 2000));
  EXPECT_EQ(ledger(), "4000 2000 0 2000 0");
}

TEST_F(Replay, KeepsToItsSelectionLimitAndRate) {
  run_on(renamed_deals(200));
  configure(alias);
  EXPECT_EQ(dlq("replay").code, 2);
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(member(dlq("replay", "--where 'record.id % 50 == 1' --limit 3 --rate 10 --json").out, "fixed"), "3");
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(200));
  EXPECT_THAT(column(read("out.jsonl"), "id"), ElementsAre("1", "51", "101"));
}

TEST_F(Replay, RowsUseTheirOwnFilesHeaderAlsoWhenEdited) {
  write("a.csv", "id,total\n1,10\n");
  write("b.csv", "total;id\n20;2\n-1;3\n");
  configure("", "", "path: '*.csv'");
  run("bycatch run p.yaml");
  configure(alias, "", "path: '*.csv'");
  EXPECT_EQ(member(dlq("edit", "--where 'record.id == \"3\"' --field total=30 --json").out, "edited"), "1");
  EXPECT_EQ(letter(3, "edited_message"), "30;3");
  dlq("replay", "--all");
  EXPECT_THAT(column(read("out.jsonl"), "amount"), testing::UnorderedElementsAre("10", "20", "30"));
}

TEST_F(Replay, AChildOfASplitRunsAlone) {
  write("p.yaml", store_line() + R"(name: deals
source: {file: in.jsonl}
steps: [{split: record.items}, {name: small, check: record.n < 2}]
sink: {file: out.jsonl})");
  run_on(R"({"items":[{"n":1},{"n":2},{"n":3}]})");
  const std::string looser = "--all --json --set 'steps.small.check=record.n < 3'";
  EXPECT_EQ(members(dlq("replay", looser + " --dry-run").out, {"would_fix", "would_fail"}), "1 1");
  EXPECT_EQ(members(dlq("replay", looser).out, {"fixed", "failed"}), "1 1");
  EXPECT_THAT(column(read("out.jsonl"), "n"), ElementsAre("1", "2"));
}

TEST_F(Replay, HeldKeysAreReleasedByReplayAndByDiscard) {
  const char* const order = "order: {key: record.id, hold_after_dead: true}";
  configure("", order);
  run_on(renamed_deals(2) + "{\"id\":0,\"amount\":7}\n{\"id\":1,\"amount\":8}\n");
  dlq("replay", "--all");
  EXPECT_EQ(ledger(), "4 0 2 2 0");
  configure(alias, order);
  dlq("replay", "--id 1");
  EXPECT_EQ(ledger(), "4 2 1 1 0");
  dlq("discard", "--id 2");
  run("bycatch run p.yaml");
  EXPECT_THAT(column(read("out.jsonl"), "amount"), ElementsAre("0", "7", "8"));
}

TEST_F(Replay, DoesNotWaitOutOtherRetries) {
  write("p.yaml", store_line() + R"(name: deals
source: {file: in.jsonl}
retry: {base: 1h, max: 2h}
steps: [{check: record.id > 0, errors: {check_failed: retryable}}]
sink: {file: out.jsonl})");
  write("in.jsonl", "{\"id\":0}\n{\"id\":\n");
  Background pipeline(*this, "bycatch run p.yaml");
  ASSERT_TRUE(eventually([&] { return ledger() == "2 0 1 1 0"; }));
  pipeline.stop(SIGTERM);
  dlq("edit", "1 --record '{\"id\":1}'");
  EXPECT_EQ(members(dlq("replay", "--all --json").out, {"state", "fixed", "other_pending"}), "finished 1 1");
}

TEST_F(Replay, ARecordOverTheLimitStaysUntilTheLimitIsRaised) {
  configure("", "limits: {record_size: 100}");
  run_on(fmt::format("{{\"id\":1,\"amount\":1,\"note\":\"{}\"}}\n", std::string(500'000, 'x')));
  EXPECT_EQ(members(dlq("replay", "--all --json").out, {"selected", "too_large"}), "0 1");
  configure();
  EXPECT_EQ(member(dlq("replay", "--all --json").out, "fixed"), "1");
  EXPECT_EQ(read("out.jsonl"), read("in.jsonl"));
  dlq("purge", "--all");
  EXPECT_EQ(dlq("sql", "'SELECT count(*) AS n FROM blob_parts' --json").out, "{\"n\":0}\n");
}

TEST_F(Replay, ADryRunStopsBeforeAStepThatReachesOutside) {
  run_on(renamed_deals(3) + "{\"id\":3}\n");
  configure(alias);
  FileSystem files;
  config::Loaded loaded = config::load({path("p.yaml")}, config::Registry::built_in(), files);
  const auto must_not_start = []() -> std::unique_ptr<StepWorker> { throw std::logic_error("it was started"); };
  loaded.pipeline.chain.steps.push_back({.name = "call", .make_worker = must_not_start, .reaches_outside = true});
  loaded.pipeline.chain.steps.push_back({.name = "after", .make_worker = must_not_start});
  triage::Desk desk(files, loaded.state(), {});
  const std::vector<std::string> before = letters();

  const triage::DryReplay result = triage::dry_replay(desk, {}, loaded.pipeline);
  EXPECT_THAT(std::tuple(result.would_fix, result.unchecked, result.would_fail), testing::FieldsAre(3, 3, 1));
  EXPECT_THAT(result.unchecked_steps, ElementsAre("call", "after"));
  EXPECT_EQ(result.failures.at(0).example_id, 4);
  EXPECT_EQ(letters(), before);
  EXPECT_EQ(read("out.jsonl"), "");
}

TEST_F(Replay, OnlyTheSameSinceResumesAReplay) {
  run_on(renamed_deals(10));
  configure(alias);
  Background first(*this, "bycatch dlq replay p.yaml --since 1h --rate 0.01");
  ASSERT_TRUE(eventually([&] { return ledger() == "10 1 9 0 0"; }));
  first.stop(SIGTERM);
  EXPECT_EQ(member(dlq("replay", "--since 30d --json").out, "resumed"), "false");
  EXPECT_EQ(members(dlq("replay", "--since 1h --json").out, {"resumed", "fixed"}), "true 10");
}

TEST_F(Replay, QueuedLettersAreNamedAndCanBeTakenBack) {
  run_on(renamed_deals(200));
  configure(alias);
  Background slow(*this, "bycatch dlq replay p.yaml --all --rate 0.01");
  ASSERT_TRUE(eventually([&] { return ledger() == "200 1 199 0 0"; }));
  slow.stop(SIGKILL);
  for (const char* command :
       {"discard p.yaml", "edit p.yaml --field a=1", "edit p.yaml --undo", "replay p.yaml --dry-run"}) {
    EXPECT_THAT(run(fmt::format("bycatch dlq {} --all", command)).err,
                testing::AllOf(HasSubstr("199 letters"), HasSubstr("--cancel")));
  }
  EXPECT_EQ(dlq("replay", "--cancel --id 5").code, 2);
  EXPECT_EQ(members(dlq("replay", "--cancel --json").out, {"cancelled", "under_way"}), "199 0");
  EXPECT_EQ(ledger(), "200 1 0 199 0");
  EXPECT_EQ(members(dlq("replay", "--all --json").out, {"resumed", "fixed"}), "false 199");
}

TEST_F(Replay, CancelledWhileItRunsEachLetterIsWrittenOrDead) {
  run_on(renamed_deals(20'000));
  configure(alias, "", followed);
  Background pipeline(*this, "bycatch run p.yaml");
  ASSERT_TRUE(eventually([&] { return member(run("bycatch status p.yaml --json").out, "state") == "running"; }));
  const pid_t replay = start("bycatch dlq replay p.yaml --all --rate 500");
  ASSERT_TRUE(eventually([&] { return !read("out.jsonl").empty(); }));
  const int cancelled = std::stoi(member(dlq("replay", "--cancel --json").out, "cancelled"));
  EXPECT_GT(cancelled, 0);
  EXPECT_EQ(wait(replay).code, 0);
  EXPECT_EQ(ledger(), fmt::format("20000 {} 0 {} 0", 20'000 - cancelled, cancelled));
  dlq("replay", "--all");
  EXPECT_THAT(pipeline.stop(SIGTERM).out, testing::Not(testing::ContainsRegex(" -[0-9]")));
  EXPECT_TRUE(holds_each_once("out.jsonl", 20'000));
}

TEST_F(Replay, StatusKeepsTheLastRunAndCountsHeldKeys) {
  const char* const order = "order: {key: record.id, hold_after_dead: true}";
  configure("", order);
  run_on(renamed_deals(3));
  configure(alias, order);
  dlq("replay", "--id 1");
  EXPECT_EQ(members(run("bycatch status p.yaml --json").out, {"state", "this_run.read", "this_run.dead", "held_keys"}),
            "finished 3 3 2");
  EXPECT_THAT(run("bycatch status p.yaml").out, HasSubstr("hold 2 keys"));
}

TEST_F(Replay, ARefusedUpdateSaysErrorOnce) {
  configure("", "", followed);
  write("in.jsonl", renamed_deals(1));
  const Background pipeline(*this, "bycatch run p.yaml");
  ASSERT_TRUE(eventually([&] { return ledger() == "1 0 0 1 0"; }));
  configure("nonsense: 1", "", followed);
  const Exit refused = run("bycatch update p.yaml");
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.err, testing::AllOf(HasSubstr("nonsense"), testing::Not(testing::StartsWith("error: "))));
}

}  // namespace
}  // namespace bycatch::test
