#include "store/sql/letter_counts.hpp"
#include "triage/letters.hpp"
#include "triage/summaries.hpp"

#include <random>
#include <set>

namespace bycatch::test {
namespace {

using Triage = TriageTest;

TEST_F(Triage, APipelineThatNeverRanHasNoLettersAndGetsNoState) {
  for (const char* command : {"groups", "list", "stats", "export", "replay", "discard", "purge"})
    EXPECT_EQ(dlq(command, "--all").code, 0) << command;
  EXPECT_FALSE(has(".bycatch"));
}

TEST_F(Triage, GroupsAndStatsCountWhatIsOpen) {
  run_on(renamed_deals(300) + deals(100));
  dlq("discard", "--all --limit 298");
  const std::string groups = dlq("groups", "--json").out;
  EXPECT_THAT(column(groups, "count"), ElementsAre("2", "2", "2"));
  EXPECT_THAT(column(groups, "example.id"), testing::UnorderedElementsAre("299", "301", "302"));
  EXPECT_EQ(members(dlq("groups", "--json --resolved --limit 1").out, {"count", "example.id"}), "300 1");
  EXPECT_EQ(members(dlq("groups", "--json --where 'position > 350 && category == \"poison\"'").out,
                    {"count", "share", "example.id"}),
            "1 1 304");
  EXPECT_EQ(members(dlq("stats", "--json --step decode").out, {"pipeline_name", "error_type", "count", "share"}),
            "deals invalid_json 2 1");
  EXPECT_THAT(column(dlq("list", "--json --after 302").out, "id"), ElementsAre("303", "304"));

  FileSystem files;
  triage::Desk desk(files, {path(".bycatch/deals"), store_url, "deals"}, {});
  EXPECT_EQ(sql::oldest_open(desk.database()), desk.find(299).value().failed.first_seen_at);
}

TEST_F(Triage, WhereSeesColumnsAndTheRecordAndTellsOfItsErrors) {
  run_on(renamed_deals(3) + "{\"id\":3}\nnonsense\n");
  const Exit some = dlq("export", "--where 'record.total > 0 && failed_at > now - duration(\"1h\")'");
  EXPECT_THAT(column(some.out, "id"), ElementsAre("2", "3"));
  EXPECT_THAT(some.err, HasSubstr("could not be evaluated on 2 letters"));
  EXPECT_THAT(column(dlq("export", "--where 'record == null'").out, "raw_message"), ElementsAre("nonsense"));
  EXPECT_THAT(dlq("list", "--where 'stp == 1'").err, HasSubstr("step"));
  for (const char* selection : {"", "--group ''", "--where ''", "--limit 5"})
    EXPECT_EQ(dlq("discard", selection).code, 2) << selection;
  EXPECT_EQ(ledger(), "5 0 0 5 0");
}

TEST_F(Triage, ShowPointsAtTheBadByteOrField) {
  run_on("{\"id\":1,\"amount\":-25}\n{\"id\":tru}\nab\xFF\x01\n");
  EXPECT_THAT(dlq("show", "1").out, HasSubstr("  {\"id\":1,\"amount\":-25}\n                   ^~~\n"));
  EXPECT_THAT(dlq("show", "2").out, HasSubstr("  {\"id\":tru}\n        ^\n"));
  EXPECT_THAT(dlq("show", "3").out, testing::ContainsRegex("00000000  61 62 ff 01 +\\|ab\\.\\.\\|\n {18}\\^\\^\n"));
}

TEST_F(Triage, SqlOnlyReads) {
  run_on(renamed_deals(2));
  EXPECT_EQ(dlq("sql", fmt::format("--json \"SELECT max({}) AS n, 'a' AS t, NULL AS z FROM dead_letter_queue, {} j;\"",
                                   store_url.empty() ? "j.value" : "j.value::int",
                                   store_url.empty() ? "json_each(raw_message)" : "json_each_text(raw_message::json)"))
                .out,
            "{\"n\":1,\"t\":\"a\",\"z\":null}\n");
  const std::vector<std::string> before = letters();
  for (const char* sql :
       {"DELETE FROM dead_letters", "SELECT 1; DELETE FROM dead_letters", "PRAGMA query_only = OFF",
        "PRAGMA user_version = 9", "ATTACH 'other.db' AS other", "VACUUM INTO 'other.db'", "BEGIN IMMEDIATE",
        "CREATE TEMP TABLE t (a)", "SELECT load_extension('x')", "SELEKT", "",
        "WITH gone AS (DELETE FROM dead_letters RETURNING 1) SELECT * FROM gone", "SELECT nextval('lives')"}) {
    EXPECT_EQ(dlq("sql", fmt::format("\"{}\"", sql)).code, 2) << sql;
  }
  EXPECT_FALSE(has("other.db"));
  EXPECT_EQ(letters(), before);
}

TEST_F(Triage, RecordTextStaysTextInASpreadsheetAndATerminal) {
  run_on("=cmd|'/c calc'!A1\n\x1B[2Jx\n");
  const std::string table = dlq("export", "--format csv").out;
  EXPECT_THAT(table, HasSubstr(",\"'=cmd|"));
  EXPECT_THAT(table + dlq("groups").out + dlq("sql", "'SELECT * FROM dead_letter_queue'").out, Not(HasSubstr("\x1B")));
}

TEST_F(Triage, AnEditComesFromAnOptionAFileAPipeOrAnEditorAndKeepsTheOriginal) {
  run_on(renamed_deals(5));
  write("new.json", "{\n  \"id\": 1,\n  \"amount\": 1\n}\r\n");
  EXPECT_EQ(run(R"(set -e; bycatch dlq edit p.yaml 1 --record '{"id":0,"amount":0}'
    bycatch dlq edit p.yaml 2 --from new.json
    echo '{"id":2,"amount":2}' | bycatch dlq edit p.yaml 3
    VISUAL= EDITOR='sed -i s/total/amount/' bycatch dlq edit p.yaml 4)")
                .code,
            0);
  EXPECT_EQ(run("VISUAL=false bycatch dlq edit p.yaml 5").code, 1);
  EXPECT_THAT(dlq("show", "4").out, testing::AllOf(HasSubstr("\"total\":3"), HasSubstr("\"amount\":3")));

  dlq("replay", "--all");
  EXPECT_THAT(column(read("out.jsonl"), "amount"), ElementsAre("0", "1", "2", "3"));
  EXPECT_EQ(letter(4, "resolution") + letter(4, "raw_message"), R"(manual_fix{"id":3,"total":3})");
  EXPECT_THAT(dlq("edit", "4 --record '{}'").err, HasSubstr("is resolved"));
}

TEST_F(Triage, EditsInBulkByRules) {
  run_on(renamed_deals(2) + "{\"id\":2,\"amount\":2\n");
  const std::string rename = "--all --json --field 'amount=record.total * 10' --remove total";
  EXPECT_EQ(member(dlq("edit", rename + " --dry-run").out, "would_edit"), "2");
  EXPECT_EQ(letter(1, "edited_message"), "(missing)");
  EXPECT_EQ(members(dlq("edit", rename).out, {"edited", "failed"}), "2 1");
  dlq("edit", "--category poison --expr 'raw_message + \"}\"'");
  EXPECT_EQ(member(dlq("edit", "1 --undo --json").out, "undone"), "1");
  dlq("replay", "--all");
  EXPECT_EQ(read("out.jsonl"), "{\"id\":1,\"amount\":10}\n{\"id\":2,\"amount\":2}\n");
}

TEST_F(Triage, PurgeAndRetentionSpareOpenLettersAndNeverFreeAnId) {
  run_on(renamed_deals(4));
  dlq("discard", "--id 2 --id 4");
  EXPECT_EQ(member(dlq("purge", "--older-than 1d --json").out, "purged"), "0");
  EXPECT_EQ(member(dlq("purge", "--id 3 --id 4 --json").out, "purged"), "1");
  append("in.jsonl", renamed_deals(1, 4));
  run("bycatch run p.yaml --set dead_letters.retention=1d");
  EXPECT_THAT(column(dlq("export", "--resolved").out, "id"), ElementsAre("1", "2", "3", "5"));
  run("bycatch run p.yaml --set dead_letters.retention=1ms");
  EXPECT_THAT(column(dlq("export", "--resolved").out, "id"), ElementsAre("1", "3", "5"));
  EXPECT_EQ(ledger(), "5 0 0 3 2");
}

TEST_F(Triage, AnUnwritableStoreIsAnErrorAtTheStartAndLaterHoldsTheCheckpoint) {
  EXPECT_EQ(run_on(renamed_deals(1), "--set state_dir=in.jsonl/state").code, 1);
  EXPECT_FALSE(has("out.jsonl"));
  run_on(renamed_deals(1));
  append("in.jsonl", renamed_deals(20'000, 1));
  EXPECT_EQ(run("ulimit -f 500; bycatch run p.yaml").code, 1);
  run("bycatch run p.yaml");
  EXPECT_EQ(dlq("sql", "--json 'SELECT count(*) AS n, count(DISTINCT position) AS d FROM dead_letter_queue'").out,
            "{\"n\":20001,\"d\":20001}\n");
}

/// What the store should hold, worked out with no bitmaps.
class Model : public TriageTest {
 protected:
  void step() {
    const int kind = pick(6);
    if (kind < 2) return add(1 + pick(150), /*imports=*/kind == 1);
    const int modulus = 1 + pick(4);
    const int limit = 1 + pick(120);
    const std::string selection =
        fmt::format("--limit {} {}", limit, modulus == 1 ? "--all" : fmt::format("--where 'id % {} == 0'", modulus));
    std::vector<int> chosen;
    for (const int id : kind == 5 ? resolved_ : open_) {
      if (id % modulus == 0 && std::ssize(chosen) < limit) chosen.push_back(id);
    }
    constexpr std::array commands = {"edit --field amount=1", "replay", "discard", "purge"};
    ASSERT_EQ(dlq(commands.at(kind - 2), selection).code, 0);
    for (const int id : chosen) {
      if (kind == 2) edited_.insert(id);
      if (kind == 3 && edited_.contains(id)) resolve(id, written_);
      if (kind == 4) resolve(id, discarded_);
      if (kind == 5) resolved_.erase(id);
    }
  }

  void check() const {
    ASSERT_EQ(ledger(), fmt::format("{} {} 0 {} {}", read_, written_, open_.size(), discarded_));
    std::set<int> open;
    std::set<int> resolved;
    for (const std::string& line : lines_of(dlq("export", "--resolved").out))
      (member(line, "resolution") == "null" ? open : resolved).insert(std::stoi(member(line, "id")));
    ASSERT_EQ(open, open_);
    ASSERT_EQ(resolved, resolved_);
    int grouped = 0;
    for (const std::string& count : column(dlq("groups", "--json").out, "count")) grouped += std::stoi(count);
    ASSERT_EQ(grouped, open_.size());
    ASSERT_EQ(lines_of(read("out.jsonl")).size(), written_);
  }

  void add(int count, bool imports) {
    std::string lines;
    for (int left = count; left > 0; --left) {
      open_.insert(++read_);
      const std::string record = fmt::format("{{\"id\":{}{}}}", read_, pick(2) == 0 ? "" : ",\"amount\":-1");
      lines += (imports ? "{\"input_element\":" + record + "}" : record) + "\n";
    }
    append(imports ? "rows.jsonl" : "in.jsonl", lines);
    imports ? dlq("import", "rows.jsonl") : run("bycatch run p.yaml");
  }

 private:
  int pick(unsigned choices) { return static_cast<int>(random_() % choices); }
  void resolve(int id, int& count) {
    open_.erase(id);
    resolved_.insert(id);
    ++count;
  }

  std::mt19937 random_{6};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::set<int> open_;
  std::set<int> resolved_;
  std::set<int> edited_;
  int read_ = 0;
  int written_ = 0;
  int discarded_ = 0;
};

TEST_F(Model, TheLedgerFollowsRandomTriage) {
  add(100, /*imports=*/false);
  for (int number = 0; number < 50; ++number) {
    ASSERT_NO_FATAL_FAILURE(step()) << "step " << number;
    ASSERT_NO_FATAL_FAILURE(check()) << "step " << number;
  }
}

}  // namespace
}  // namespace bycatch::test
