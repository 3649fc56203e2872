#include "files/files.hpp"

namespace bycatch::test {
namespace {

using namespace std::string_literals;
using Formats = FilesTest;

TEST_F(Formats, EveryWayToSaveATableGivesTheSameRecords) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"zip,name\n00501,é\n2,b\n", ""},
      {"\xEF\xBB\xBF\"zip\",\"name\"\r\n\"00501\",\"é\"\r\n\r\n,\r\n2,b", ""},
      {"zip;name\r00501;é\r2;b\r", ""},
      {"\nzip\tname\n00501\té\n2\tb\n", ""},
      {"zip, name\n00501, \"é\"\n2, b\n", ""},
      {"zip,name,\n00501,é,\n2,b,\n", ""},
      {"sep=:\nzip:name\n00501:é\n2:b\n", ""},
      {"Report\n\nzip|name\n00501|é\n2|b\n", "skip_rows: 2"},
      {"00501,\xE9\n2,b\n", "header: [zip, name], encoding: windows-1252"},
      {"zip,name\n00501,é\n2,b\n", "encoding: windows-1252"},
      {"zip,name\n00501,\xE9\n2,b", "encoding: windows-1258"},
      {"\xEF\xBB\xBFzip,name\n00501,é\n2,b\n", "encoding: windows-1251"},
      {"\xFF\xFEz\0i\0p\0,\0n\0a\0m\0e\0\n\0000\0000\0005\0000\0001\0,\0\xE9\0\n\0002\0,\0b\0"s, "encoding: UTF-16"}};
  for (const auto& [input, options] : cases) {
    EXPECT_EQ(convert("in.csv", input, options).code, 0) << input;
    EXPECT_EQ(output(), "{\"zip\":\"00501\",\"name\":\"é\"}\n{\"zip\":\"2\",\"name\":\"b\"}\n") << input;
  }
}

TEST_F(Formats, DoubtfulTableNamesTheOption) {
  const std::vector<std::pair<std::string, std::string>> cases = {{"Report\n\na,b\n1,2\n", "skip_rows: 2"},
                                                                  {"Report,,\na,b,c\n1,2,3\n", "skip_rows: 1"},
                                                                  {"a;b,c\n1;2,3\n", "`delimiter`"},
                                                                  {"a,a\n1,2\n", "named alike, 1 and 2"},
                                                                  {"1,x\n2,y\n", "`header`"},
                                                                  {"caf\xE9,b\n1,2\n", "`encoding`"},
                                                                  {"{\"a\":1,\"b\":2}\n", "format: json"}};
  for (const auto& [input, hint] : cases) {
    const Exit exit = convert("in.csv", input);
    EXPECT_EQ(exit.code, 1) << input;
    EXPECT_THAT(exit.err, HasSubstr(hint));
  }
}

TEST_F(Formats, QuotesNullsAndUnnamedColumns) {
  convert("in.csv", ",b\n\"x,\"\"\ny\",NA\n5\" nail,\"NA\"\n", "null: NA");
  EXPECT_THAT(lines_of(output()),
              ElementsAre(R"({"column_1":"x,\"\ny","b":null})", R"({"column_1":"5\" nail","b":"NA"})"));
}

TEST_F(Formats, BadRowCostsOneLine) {
  EXPECT_EQ(counts(convert("in.csv", "a,b\n1,\"x\ny\"\n2\n3,\"open\n4,\"d\"\n5,\xFF\na,b\n6,\"open\n7,g\n")), "8 3 5");
  std::vector<std::string> dead;
  for (const auto& letter : letters()) dead.push_back(member(letter, "position") + " " + member(letter, "error_type"));
  EXPECT_THAT(dead,
              ElementsAre("4 cell_count", "5 invalid_csv", "7 invalid_utf8", "8 repeated_header", "9 invalid_csv"));
}

TEST_F(Formats, OpenQuoteIsGivenUpAtTheSizeLimit) {
  std::string input = "a,b\n0,\"open\n";
  for (int row = 0; row < 200'000; ++row) input += "1,plain\n";
  write("in.csv", input);
  configure("path: in.csv");
  EXPECT_EQ(counts(run("bycatch run p.yaml --json --set limits.record_size=1KiB")), "200001 200000 1");
}

TEST_F(Formats, TableGoesOnWithItsHeader) {
  convert("in.csv", "a;b\n");
  append("in.csv", "1;2\n");
  EXPECT_EQ(counts(go()), "1 1 0");
  configure("path: '-', format: csv");
  run("gzip < in.csv | bycatch run p.yaml");
  EXPECT_THAT(lines_of(output()), ElementsAre(R"({"a":"1","b":"2"})", R"({"a":"1","b":"2"})"));
}

TEST_F(Formats, TextAndBytes) {
  EXPECT_EQ(counts(convert("in.log", "a \"b\"\r\n\xFF\n", "format: text")), "2 1 1");
  EXPECT_THAT(lines_of(output()), ElementsAre(R"({"text":"a \"b\""})"));
  convert("in.log", "\xFF\n", "format: bytes");
  EXPECT_THAT(lines_of(output()), ElementsAre(R"({"base64":"/w=="})"));
}

TEST_F(Formats, JsonInAnyLayout) {
  for (const char* input : {R"([{"id":1},{"id":2}])", "[\n{\"id\":1},\n{\"id\":2}\n]\n", "{\"id\":1}\r{\"id\":2}\r",
                            "[\r\n  {\r\n    \"id\": 1\r\n  },\r\n  {\r\n    \"id\": 2\r\n  }\r\n]\r\n",
                            "{\n  \"id\": 1\n}\n{\n  \"id\": 2\n}\n"}) {
    EXPECT_EQ(convert("in.json", input).code, 0) << input;
    EXPECT_EQ(output(), ids(1, 3)) << input;
  }
  EXPECT_EQ(counts(convert("in.json", R"([{"a":"]\"}"},{"a":tru},{"a":2},3])")), "4 3 1");
  // On one line, nothing tells the next element from a part of the one that lacks a brace.
  EXPECT_THAT(convert("in.json", R"([{"a":1,{"a":2},3])").err, HasSubstr("a bracket too few"));
}

TEST_F(Formats, CutArrayIsAnErrorAndGoesOnWhenWhole) {
  EXPECT_THAT(convert("in.json", R"([{"id":1},{"id)").err, HasSubstr("never closes"));
  append("in.json", R"(":2}])");
  EXPECT_EQ(go().code, 0);
  EXPECT_EQ(output(), ids(1, 3));
}

TEST_F(Formats, NoPartOfABadElementPassesForARecord) {
  for (const char* bad :
       {R"({"a":1,"b" {"id":7},"c":2})",
        "{\n    \"a\":\n      {\"id\":7},\n      {\"id\":8}\n    ],\n    \"b\": {\"id\":9}\n  }", R"({"a":1)"}) {
    EXPECT_EQ(counts(convert("in.json", fmt::format("[\n  {},\n  {{\"id\":1}}\n]", bad))), "2 1 1") << bad;
    EXPECT_EQ(output(), ids(1, 2));
  }
}

TEST_F(Formats, ATitleAsWideAsTheTableIsRefused) {
  for (const char* title : {"Exported:,2024-01-31\n", "Report,\n", "Report, Jan 2024\n", "Report,Deals\n\n"}) {
    EXPECT_THAT(convert("in.csv", title + "id,name\n1,a\n"s).err, HasSubstr("skip_rows")) << title;
  }
  EXPECT_EQ(counts(convert("in.csv", "id,amount\na,n/a\nb,5\n")), "2 2 0");
}

TEST_F(Formats, ARowThatGrewIsNoticed) {
  convert("in.csv", "id,amount\n1,12");
  append("in.csv", "\n2,12");
  EXPECT_EQ(counts(go()), "2 2 0");
  append("in.csv", "34\n");
  EXPECT_THAT(go().err, HasSubstr("its last row has grown"));
}

TEST_F(Formats, ARowThatAStoppedRunCutIsADeadLetter) {
  configure("path: '-', format: csv");
  const Exit exit = run(R"(
    mkfifo pipe; exec 3<>pipe; printf 'id,amount\n1,10\n2,1' >&3
    bycatch run p.yaml <pipe >&2 &
    for turn in {1..1000}; do [[ -s out.jsonl ]] || sleep 0.01; done
    kill $!; wait $!; bycatch run p.yaml --json)");
  EXPECT_EQ(counts(exit), "2 1 1");
  EXPECT_EQ(member(letters().at(0), "raw_message"), "2,1");
}

TEST_F(Formats, HugeElementIsOneDeadLetter) {
  write("in.json", R"([{"id":1},{"a":")" + std::string(2'000'000, '}') + R"("},{"id":2}])");
  configure("path: in.json");
  EXPECT_EQ(counts(run("bycatch run p.yaml --json --set limits.record_size=1KiB")), "3 2 1");
  EXPECT_EQ(output(), ids(1, 3));
}

TEST_F(Formats, CompressedInputGoesOnAndDamageIsNamed) {
  write("a", ids(0, 100'000));
  write("b", ids(100'000, 100'010));
  configure("path: in");
  for (const std::string tool : {"gzip", "zstd"}) {
    run(fmt::format("rm -rf .bycatch out.jsonl; {0} < a > first; {0} < b > second; head -c -5 first > in", tool));
    EXPECT_THAT(go().err, HasSubstr("is cut short")) << tool;
    run("cat first second > in");
    EXPECT_EQ(go().code, 0) << tool;
    run("cat second >> in");
    EXPECT_EQ(counts(go()), "100020 100020 0") << tool;
    EXPECT_TRUE(output() == read("a") + read("b") + read("b")) << tool;
    run("(head -c -4 second; printf XXXX) >> in");
    EXPECT_THAT(go().err, HasSubstr("is damaged")) << tool;
  }
}

TEST_F(Formats, ALookupTableAndASampleMayBeCsv) {
  write("t.csv", "K;v;zip\n1;;00501\n3;y;10001\n");
  write("in", "{\"id\":1}");
  write("q.yaml",
        "name: q\nsource: {file: in}\nsink: {file: o}\nsteps: [{lookup: {file: t.csv, key: k, match: record.id}}]");
  EXPECT_EQ(run("bycatch try q.yaml").out, R"({"id":1,"K":"1","v":null,"zip":"00501"})"
                                           "\n");
  EXPECT_THAT(run("bycatch init n.yaml --from t.csv; cat n.yaml").out,
              testing::AllOf(HasSubstr("K: {type: int,"), HasSubstr("zip: {type: string,")));
}

}  // namespace
}  // namespace bycatch::test
