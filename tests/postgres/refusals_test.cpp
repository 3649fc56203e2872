#include "connectors/postgres/errors.hpp"
#include "postgres/database.hpp"

#include <numeric>
#include <random>
#include <set>

namespace bycatch::test {
namespace {

using Refusals = DatabaseTest;
using Upsert = DatabaseTest;

constexpr const char* picky_table = R"(
DROP TABLE IF EXISTS t, owners; CREATE TABLE owners (id int PRIMARY KEY); INSERT INTO owners VALUES (1);
CREATE TABLE t (id int PRIMARY KEY, amount int NOT NULL CHECK (amount >= 0), note text, at timestamptz DEFAULT now(),
  owner int REFERENCES owners DEFERRABLE INITIALLY DEFERRED) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (1000);
CREATE TABLE high PARTITION OF t FOR VALUES FROM (1000) TO (9000);
CREATE OR REPLACE FUNCTION object() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  IF new.note = 'raise' THEN RAISE 'no % here', new.id; END IF;
  IF new.note = 'own' THEN RAISE 'mine' USING ERRCODE = 'ZX001'; END IF;
  RETURN new; END $$;
CREATE CONSTRAINT TRIGGER late AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION object())";

TEST_F(Refusals, ExactlyTheRowsThatWouldFailOneByOne) {
  std::mt19937 random(11);
  for (const auto& [is_upsert, one_in] : {std::pair(false, 40U), {false, 2U}, {true, 40U}}) {
    sql(picky_table);
    std::string records;
    std::vector<std::string> expected_dead;
    std::set<unsigned> written;
    const unsigned count = one_in == 2 ? 300 : 2500;
    for (unsigned line = 1, last_id = 0; line <= count; ++line) {
      const std::vector<std::pair<std::string, std::string>> faults{{R"("amount":-1)", "23514"},
                                                                    {R"("amount":null)", "23502"},
                                                                    {R"("amount":"x")", "22P02"},
                                                                    {R"("amount":"1 2")", "22P02"},
                                                                    {R"("amount":1,"owner":2)", "23503"},
                                                                    {R"("amount":1,"note":"raise")", "P0001"},
                                                                    {R"("amount":1,"note":"own")", "ZX001"}};
      const bool is_faulty = random() % one_in == 0;
      auto [fields, code] = is_faulty ? faults[random() % faults.size()] : std::pair{R"("amount":1)", ""};
      // A repeated id is a fault only if the row before it was written.
      const bool repeats = !is_faulty && !is_upsert && random() % one_in == 0;
      const unsigned id = last_id = repeats ? last_id : line * 7 % count;
      if (code.empty() && !written.insert(id).second) code = "23505";
      if (is_faulty && written.contains(id)) continue;
      if (line > 2000 && random() % 2 == 0) fields += R"(,"at":"2024-01-01")";
      records += fmt::format("{{\"id\":{},{}}}\n", id, fields);
      if (!code.empty()) expected_dead.push_back(fmt::format("{}:{}", std::ranges::count(records, '\n'), code));
    }
    records += R"({"id":9000,"amount":1})";
    expected_dead.push_back(fmt::format("{}:23514", std::ranges::count(records, '\n') + 1));
    const Exit exit = load(records, is_upsert ? "table: t, upsert: {key: id}" : "table: t");
    EXPECT_EQ(dead(), fmt::format("{}", fmt::join(expected_dead, " "))) << exit.err;
    EXPECT_EQ(sql("SELECT id FROM t ORDER BY id"), fmt::format("{}\n", fmt::join(written, "\n")));
  }
}

TEST_F(Refusals, LettersHaveTheServersWordsAndGroupsHaveNoValues) {
  sql("CREATE TABLE t (id int UNIQUE, tag uuid)");
  const std::string records = R"({"id":4711}
{"id":4711}
{"id":"secret"}
{"id":"other"}
{"tag":"secret"}
)";
  const Exit exit = load(records);
  const auto all = letters();
  ASSERT_EQ(all.size(), 4);
  EXPECT_THAT(member(all[0], "error_message"), HasSubstr("Key (id)=(4711) already exists"));
  EXPECT_EQ(member(all[1], "error_message"), R"(id: invalid input syntax for type integer: "secret")");
  EXPECT_EQ(member(all[1], "reason"), "rejected");
  EXPECT_EQ(member(all[1], "group"), member(all[2], "group"));
  EXPECT_NE(member(all[1], "group"), member(all[3], "group"));
  EXPECT_THAT(exit.err + exit.out, Not(testing::ContainsRegex("secret|4711")));
  EXPECT_EQ(member(load(records, "table: t", "  errors: {23505: skip}").out, "filtered"), "2");
}

TEST_F(Refusals, RowMayReferToALaterOne) {
  sql("CREATE TABLE t (id int PRIMARY KEY CHECK (id > 0), parent int REFERENCES t INITIALLY DEFERRED)");
  load(R"({"id":1,"parent":2}
{"id":-1}
{"id":2,"parent":3}
{"id":4,"parent":-1}
{"id":3}
)");
  EXPECT_EQ(dead(), "2:23514 4:23503");
  EXPECT_EQ(sql("SELECT count(*) FROM t"), "3\n");

  // Into another chunk, it takes a retry.
  std::string records = "{\"id\":9,\"parent\":10000}\n";
  for (int id = 10; id <= 10000; ++id) records += fmt::format("{{\"id\":{}}}\n", id);
  EXPECT_EQ(counts(load(records, "table: t", "  errors: {23503: retryable}")), "9992 9992 0");
}

TEST_F(Refusals, TriggerMayFillInFromAnEarlierRow) {
  sql(R"(CREATE TABLE t (depth int NOT NULL);
CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  new.depth = coalesce(new.depth, (SELECT max(depth) + 1 FROM t)); RETURN new; END $$;
CREATE TRIGGER early BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION fill())");
  load("{\"depth\":1}\n{}\n");
  EXPECT_EQ(sql("TABLE t"), "1\n2\n");
}

TEST_F(Refusals, OperatorsFaultsBlameNoRowAndQuoteNone) {
  sql(R"(CREATE TABLE t (note text); CREATE SEQUENCE tries;
CREATE FUNCTION object() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  IF new.note = 'secret full' THEN RAISE 'at %', new.note USING ERRCODE = 'disk_full'; END IF;
  IF new.note = 'secret table' THEN EXECUTE format('TABLE %I', new.note); END IF;
  IF new.note = 'secret lock' AND nextval('tries') < 3 THEN RAISE 'at %', new.note USING ERRCODE = '40P01'; END IF;
  RETURN new; END $$;
CREATE TRIGGER early BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION object())");
  for (const auto& [note, code, cause] :
       {std::tuple("full", 1, "the disk is full"), {"table", 1, "a table does not exist"}, {"lock", 0, "deadlock"}}) {
    const Exit exit = load(fmt::format("{{\"note\":\"fine\"}}\n{{\"note\":\"secret {}\"}}\n", note));
    EXPECT_EQ(exit.code, code);
    EXPECT_THAT(exit.err, HasSubstr(cause));
    EXPECT_THAT(exit.err + exit.out, Not(HasSubstr("secret")));
    EXPECT_EQ(dead(), "");
  }
  EXPECT_EQ(sql("TABLE t"), "fine\nsecret lock\n");
}

TEST(CopyContext, IsReadInAnyLanguageButNotFromAValue) {
  const auto line_in = [](std::string_view context) {
    return pgsink::place_in(context, "t2").value_or(pgsink::CopyPlace()).line;
  };
  EXPECT_EQ(line_in("JSON data, line 1: x\nCOPY t2, line 37, column a: \"5\""), 37);
  EXPECT_EQ(line_in("COPY t2, Zeile 8: »9«"), 8);
  EXPECT_EQ(line_in("t2のCOPY、行 12"), 12);
  EXPECT_EQ(line_in("JSON data, line 1: COPY\nCOPY t2, line 3: \"COPY t2, line 1\""), 0);
  EXPECT_EQ(line_in("SQL statement \"x\nCOPY t2, line 1\"\nCOPY t2, line 3"), 0);
  EXPECT_EQ(line_in("PL/pgSQL function f() line 3 at RAISE"), 0);
}

TEST_F(Upsert, OlderNeverOverwritesNewer) {
  sql("CREATE TABLE t (n serial, a numeric, b text, v int, note text CONSTRAINT polite CHECK (note != 'rude'), "
      "stage text DEFAULT 'new', PRIMARY KEY (a, b)); INSERT INTO t (a, b) VALUES (2, 'x')");
  const Exit exit = load(R"({"a":1,"b":"x","v":2,"note":"second","stage":"won"}
{"a":1,"b":"x","v":3,"note":"rude"}
{"a":1.0,"b":"x","v":10,"note":"tenth"}
{"a":1,"b":"x","v":9,"note":"ninth"}
{"a":1,"b":"x","v":10,"note":"equal"}
{"a":1,"b":"x","v":null}
{"a":1,"v":11}
{"a":2,"b":"x","v":1,"note":"over null"}
)",
                         "table: t, upsert: {key: [a, b], version: v}");
  EXPECT_EQ(dead(), "2:23514 6:missing_version 7:missing_key") << exit.err;
  const std::string rows = "SELECT a, v, note, stage, a = 1 OR n = 1 FROM t ORDER BY a";
  EXPECT_EQ(sql(rows), "1|10|tenth|new|t\n2|1|over null|new|t\n");
  sql("ALTER TABLE t DROP CONSTRAINT polite");
  run("bycatch dlq replay p.yaml --all");
  EXPECT_EQ(dead(), "6:missing_version 7:missing_key");
  EXPECT_EQ(sql(rows), "1|10|tenth|new|t\n2|1|over null|new|t\n");
}

TEST_F(Upsert, ManyVersionsOfFewKeys) {
  std::vector<int> versions(3000);
  std::iota(versions.begin(), versions.end(), 0);
  std::ranges::shuffle(versions, std::mt19937(3));
  std::string records;
  for (const int version : versions) records += fmt::format("{{\"id\":{},\"v\":{}}}\n", version % 100, version);
  sql("CREATE TABLE t (id int PRIMARY KEY, v int)");
  EXPECT_EQ(counts(load(records, "table: t, upsert: {key: id, version: v}")), "3000 3000 0");
  EXPECT_EQ(sql("SELECT count(*) FROM t WHERE v = 2900 + id"), "100\n");
  load(records, "table: t, upsert: {key: id}");
  EXPECT_EQ(sql(fmt::format("SELECT v FROM t WHERE id = {}", versions.back() % 100)),
            fmt::format("{}\n", versions.back()));
}

}  // namespace
}  // namespace bycatch::test
