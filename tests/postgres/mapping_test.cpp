#include "core/text.hpp"
#include "json/writer.hpp"
#include "postgres/database.hpp"

#include <random>

namespace bycatch::test {
namespace {

using Mapping = DatabaseTest;

TEST_F(Mapping, AbsentIsDefaultAndNullIsNull) {
  sql("CREATE DOMAIN region AS text DEFAULT 'emea'; CREATE TABLE t (id serial, n int GENERATED ALWAYS AS IDENTITY, "
      "a int, stage varchar(9) DEFAULT 'it''s\tnew', r region, at timestamptz DEFAULT now(), "
      "twice int GENERATED ALWAYS AS (a * 2) STORED)");
  const Exit exit = load(R"({"a":1}
{"a":2,"stage":null,"at":null,"r":null,"twice":null}
{"a":3,"id":70,"stage":"won"}
{}
{"a":5,"twice":10}
{"a":6,"n":6}
[7]
)");
  EXPECT_EQ(counts(exit), "7 4 3") << exit.err;
  EXPECT_EQ(sql("SELECT id, n, a, stage, r, at IS NULL, twice FROM t ORDER BY n"),
            "1|1|1|it's\tnew|emea|f|2\n2|2|2|||t|4\n70|3|3|won|emea|f|6\n3|4||it's\tnew|emea|f|\n");
  EXPECT_EQ(dead(), "5:generated_column 6:generated_column 7:not_an_object");

  sql("CREATE TABLE ids (id serial)");
  EXPECT_EQ(counts(load("{}\n{\"id\":9}\n{}\n{}\n", "table: ids")), "4 4 0");
  EXPECT_EQ(sql("SELECT id FROM ids"), "1\n9\n2\n3\n");

  input = "in.csv";
  sql("CREATE TABLE cells (a int DEFAULT 7, b jsonb)");
  EXPECT_EQ(counts(load("a,b\n,[1]\n2,\n", "table: cells")), "2 2 0");
  EXPECT_EQ(sql("SELECT * FROM cells"), "7|[1]\n2|\n");
}

TEST_F(Mapping, NamesAndStrayFields) {
  sql(R"(CREATE SCHEMA "My Schema"; CREATE TABLE "My Schema"."De""als; --" ("a ""b"", $1" int, userid int, "Id" int);
         CREATE TABLE folded (a int))");
  const std::string table = R"(table: 'My Schema.De"als; --')";
  const std::string records = R"({"a \"b\", $1":1,"userId":2,"Id":3,"empty":null}
{"Id":4,"colour":"red"}
{"id":5,"Id":6}
{"USERID":7,"userId":8}
)";
  EXPECT_EQ(counts(load(records, table)), "4 1 3");
  EXPECT_EQ(dead(), "2:no_column 3:no_column 4:ambiguous_field");
  EXPECT_THAT(member(letters().at(0), "error_message"), HasSubstr("no column for `colour`"));
  EXPECT_EQ(counts(load(records, table + ", other_fields: drop")), "4 3 1");
  EXPECT_EQ(sql(R"(SELECT * FROM "My Schema"."De""als; --")"), "1|2|3\n1|2|3\n||4\n||6\n");
  EXPECT_EQ(counts(load("{\"a\":1}", R"(table: '"public".Folded')")), "1 1 0");
}

TEST_F(Mapping, NothingIsChangedInSilence) {
  sql("ALTER DATABASE postgres SET timezone = 'Asia/Tokyo'; CREATE DOMAIN cents AS numeric(8,2); "
      "CREATE TABLE t (i bigint, n numeric, c cents, cs cents[], h numeric(5,-2), f float8, r real, v varchar(3), "
      "s text, ts timestamp, tz timestamptz, d date, tm time(0), b bytea, j jsonb, js jsonb[], a int[], w tsvector)");
  const auto stored = [&](const std::string& column) {
    return sql(fmt::format("SET timezone = 'UTC'; SELECT {0} FROM t WHERE {0} IS NOT NULL", column));
  };
  struct Case {
    std::string column;
    std::string value;
    std::string result;  ///< After `!`, the error's type.
  };
  const std::vector<Case> cases{
      {"i", "1.5e2", "150"},
      {"i", "1.5", "!22P02"},
      {"i", "9223372036854775808", "!22003"},
      {"n", "123456789012345678901234567890.10", "123456789012345678901234567890.10"},
      {"c", "1.250", "1.25"},
      {"c", "1.255", "!would_round"},
      {"c", R"("+.1255E1")", "!would_round"},
      {"cs", "[1.255]", "!would_round"},
      {"h", "1200", "1200"},
      {"h", "1250", "!would_round"},
      {"f", "0.1", "0.1"},
      {"f", "9007199254740993", "!would_round"},
      {"r", "16777217", "!would_round"},
      {"v", R"("äöü")", "äöü"},
      {"v", R"("abc ")", "!too_long"},
      {"v", R"("abcd")", "!22001"},
      {"s", R"("a\u0000")", "!nul_in_text"},
      {"s", R"("\\N")", "\\N"},
      {"s", R"({"a":1})", R"({"a":1})"},
      {"ts", R"("2024-01-01T01:00:00.5+02:00")", "2023-12-31 23:00:00.5"},
      {"ts", R"("01/02/03")", "!not_a_time"},
      {"tz", R"("2024-01-01 01:00:00")", "2024-01-01 01:00:00+00"},
      {"tz", R"("2024-01-02")", "2024-01-02 00:00:00+00"},
      {"tz", R"("2024-01-01T01:00:00.1234567Z")", "!would_round"},
      {"d", R"("2024-01-01T00:00:00Z")", "2024-01-01"},
      {"d", R"("2024-01-01T08:00:00Z")", "!would_round"},
      {"tm", R"("08:00:00.5")", "!would_round"},
      {"tm", R"("08:00:00+02")", "!has_offset"},
      {"b", R"("AP8=")", "\\x00ff"},
      {"b", R"("\\x01")", "\\x01"},
      {"b", R"("no!")", "!not_base64"},
      {"j", R"("text")", R"("text")"},
      {"j", R"(["\u0000"])", "!22P05"},
      {"js", R"([[1],{"a":"b"},null])", R"({[1],"{\"a\": \"b\"}",NULL})"},
      {"a", "[[1,2],[null,4.0]]", "{{1,2},{NULL,4}}"},
      {"a", "[]", "{}"},
      {"a", "[[1],[[2]]]", "!ragged_array"},
      {"w", R"("'open")", "!42601"},
  };
  std::string records;
  std::vector<std::string> expected_dead;
  std::map<std::string, std::string> expected;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const auto& [column, value, result] = cases[index];
    records += fmt::format("{{\"{}\":{}}}\n", column, value);
    if (result.starts_with('!')) expected_dead.push_back(fmt::format("{}:{}", index + 1, result.substr(1)));
    expected[column] += result.starts_with('!') ? "" : result + "\n";
  }
  const Exit exit = load(records);
  EXPECT_EQ(dead(), fmt::format("{}", fmt::join(expected_dead, " "))) << exit.err;
  for (const auto& [column, values] : expected) EXPECT_EQ(stored(column), values) << column;

  sql("TRUNCATE t");
  load(R"({"c":1.255,"d":"2024-01-01T23:00:00-02:00"})", "table: t, rounding: allow");
  EXPECT_EQ(sql("SELECT c, d FROM t"), "1.26|2024-01-02\n");
}

TEST_F(Mapping, AnyValueComesBackAsItWent) {
  std::mt19937_64 random(7);
  const auto digits = [&](std::size_t most) {
    std::string text(1, static_cast<char>('1' + random() % 9));
    for (std::size_t count = random() % most; count > 0; --count) text += static_cast<char>('0' + random() % 10);
    return text;
  };
  const auto text = [&] {
    static const std::vector<std::string> pieces{"\\", "\\N",  "\\.", "\t", "\n", "\r", "\"", "'",    ",", "{",
                                                 "}",  "NULL", " ",   "$1", "é",  "🚀", "\b", "\x7f", "a", ";--"};
    std::string raw;
    for (std::size_t count = random() % 6; count > 0; --count) raw += pieces[random() % pieces.size()];
    Buffer out;
    json::write_string(raw, out);
    return std::string(out.view());
  };
  std::string records;
  for (int id = 0; id < 1000; ++id) {
    std::string bytes(random() % 40, 0);
    for (char& byte : bytes) byte = static_cast<char>(random());
    records += fmt::format(R"({{"id":{},"s":{},"a":[{},null,{}],"j":{{{}:[{},{}]}},"n":-{}.{},"i":{},"b":"{}"}})"
                           "\n",
                           id, text(), text(), text(), text(), text(), digits(40), digits(40), digits(40), digits(18),
                           base64_encode(bytes));
  }
  // One goes by COPY, the other by INSERT.
  for (const char* keys : {"table: t", "table: t, upsert: {key: id}"}) {
    sql("DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, s text, a text[], j json, n numeric, i int8, "
        "b bytea)");
    ASSERT_EQ(counts(load(records, keys)), "1000 1000 0");
    EXPECT_EQ(sql("SELECT count(*) FROM t JOIN string_to_table(rtrim($data$" + records +
                  "$data$, E'\\n'), E'\\n') line "
                  "ON id = (line::json->>'id')::int "
                  "WHERE line::jsonb = to_jsonb(t) || jsonb_build_object('b', encode(b, 'base64'))"),
              "1000\n");
  }
}

TEST_F(Mapping, TheManualsGrantsAreEnough) {
  sql("CREATE SCHEMA sales; CREATE TABLE sales.deals (id int); CREATE ROLE loader LOGIN PASSWORD 'hush-hush'; "
      "GRANT USAGE ON SCHEMA sales TO loader");
  sql(run("sed -n '/^```sql$/,/^```$/{/^```/!p}' " BYCATCH_SOURCE_DIR "/docs/postgres.md").out);
  url = url_of("loader", "hush-hush");
  const Exit exit = load("{\"id\":1}\n", "table: sales.deals");
  EXPECT_EQ(counts(exit), "1 1 0") << exit.err;
}

TEST_F(Mapping, WhatIsWrongWithTheSetupIsFatalAtStart) {
  sql("CREATE TABLE t (id int PRIMARY KEY, k int, late int UNIQUE DEFERRABLE, j json); CREATE VIEW v AS TABLE t; "
      "CREATE ROLE me LOGIN PASSWORD 'hush-hush'");
  const auto expect_fatal = [&](std::string_view keys, const std::string& cause) {
    const Exit exit = load("", keys);
    EXPECT_EQ(exit.code, 1) << keys;
    EXPECT_THAT(exit.err, HasSubstr(cause));
    EXPECT_THAT(exit.err + exit.out, Not(testing::ContainsRegex("hush|sesame")));
    return exit.err;
  };
  expect_fatal("table: nope", "`nope` does not exist");
  expect_fatal("table: 'a.b.c.d e'", "does not exist");
  expect_fatal("table: v", "not an ordinary or a partitioned table");
  expect_fatal("table: t, upsert: {key: idd}", "did you mean `id`?");
  expect_fatal("table: t, upsert: {key: id, version: v}", "no column `v`");
  expect_fatal("table: t, upsert: {key: k}", R"(CREATE UNIQUE INDEX ON "public"."t" ("k"))");
  expect_fatal("table: t, upsert: {key: late}", "deferrable");
  expect_fatal("table: t, upsert: {key: id, version: j}", "no order");
  url = url_of("me", "hush-wrong");
  expect_fatal("table: t", "password authentication failed");
  url = url_of("me", "hush-hush");
  expect_fatal("table: t", "needs INSERT");
  sql("GRANT INSERT (id, k) ON t TO me");
  expect_fatal("table: t, upsert: {key: id}", "SELECT, INSERT and UPDATE");
  const std::string advice = expect_fatal("table: t", "have this run: ");
  const std::size_t start = advice.find("CREATE TABLE");
  sql(advice.substr(start, advice.find('\n', start) - start));
  sql("ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY anyone ON t WITH CHECK (true)");
  EXPECT_EQ(counts(load(R"({"id":1})")), "1 1 0");

  url = "mysql://me:hush-hush@127.0.0.1/db";
  const Exit exit = load("");
  EXPECT_EQ(exit.code, 2);
  EXPECT_THAT(exit.err, HasSubstr("not a PostgreSQL URL"));
}

TEST_F(Mapping, TakesDeadLetters) {
  sql(R"(CREATE TABLE t (id int CHECK (id > 0)); CREATE TABLE letters (id bigint PRIMARY KEY, "group" text,
         error_type text, raw_message text, raw_base64 bytea, headers jsonb, failed_at timestamptz NOT NULL))");
  const Exit exit = load("{\"id\":1}\n{\"id\":-1}\n\xff\n", "table: t",
                         fmt::format("dead_letters: {{forward: [{{postgres: {{url: '{}', table: letters}}}}]}}", url));
  EXPECT_THAT(exit.err, HasSubstr("left out: category"));
  run("bycatch run p.yaml");
  EXPECT_EQ(sql("SELECT id, raw_message, raw_base64 FROM letters ORDER BY id"), "1|{\"id\":-1}|\n2||\\xff\n");
}

}  // namespace
}  // namespace bycatch::test
