#include "triage/letters.hpp"

#include <csignal>

namespace bycatch::test {
namespace {

using Import = TriageTest;

TEST_F(Import, AnExportComesBackWholeAndOnce) {
  write("a.csv", "total;id\n20;2\n");
  write("a.jsonl", "=1+1\n'=1\n\xFF\xFE\x80\n\x1B \n{\"id\":1,\"amount\":-1}\n");
  configure("", "", "path: 'a.*'");
  run("bycatch run p.yaml; bycatch dlq edit p.yaml 6 --field amount=1");
  const std::string without_edit_times = " | sed 's/,\"edited_at\":\"[^\"]*\"//'";
  const std::string exported = dlq("export", without_edit_times).out;
  ASSERT_EQ(lines_of(exported).size(), 6);
  configure("aliases: [total]", "", "path: 'a.*'");

  for (const std::string format : {"json", "csv"}) {
    dlq("export", fmt::format("--format {0} > saved.{0}", format));
    EXPECT_EQ(members(dlq("import", "--json saved." + format).out, {"imported", "known"}), "0 6");
    const std::string other = fmt::format("{} --set sink.file.path={}.out --json ", new_store(format), format);
    EXPECT_EQ(member(dlq("import", fmt::format("{}saved.{}", other, format)).out, "imported"), "6");
    EXPECT_EQ(member(dlq("import", other + "saved.json").out, "imported"), "0");
    EXPECT_EQ(dlq("export", other + without_edit_times).out, exported);
    dlq("replay", other + "--all");
    // The letters of two files are two chunks, and either may be written first.
    EXPECT_THAT(column(read(format + ".out"), "amount"), testing::UnorderedElementsAre("20", "1"));
  }
}

TEST_F(Import, ReadsAsgardesRowsAndBeamsBadRecords) {
  const std::string asgarde =
      R"({"pipeline_step":"Validate","input_element":"BAD","origin_element":"{\"id\":1,\"amount\":1}","exception_type":"java.lang.IllegalStateException","exception_message":"bad 1","timestamp":"2024-01-31 08:00:00.5 UTC"})";
  write("rows.jsonl", asgarde + "\n" + asgarde + R"rows(
{"record":{"humanReadableJsonRecord":"\"?\"","encodedRecord":"eyJpZCI6MiwiYW1vdW50IjoyfQ==","coder":"StringUtf8Coder"},"failure":{"exception":"java.io.IOException: no","exceptionStacktrace":"java.io.IOException: no\n\tat A.b(A.java:1)","description":"Parse"}}
{"record":{"humanReadableJsonRecord":"{\n  \"id\" : 3,\n  \"amount\" : 3\n}","encodedRecord":"AAEC","coder":"AvroCoder"},"failure":{"exception":null,"description":"Write"}}
)rows");
  EXPECT_EQ(member(dlq("import", "rows.jsonl --json").out, "imported"), "4");
  EXPECT_EQ(member(run("gzip < rows.jsonl | bycatch dlq import p.yaml - --json").out, "imported"), "0");
  EXPECT_EQ(ledger(), "4 0 0 4 0");
  EXPECT_EQ(members(letters().at(0), {"step", "element", "error_message", "failed_at"}),
            "Validate BAD bad 1 2024-01-31T08:00:00.500000Z");
  EXPECT_EQ(members(letters().at(2), {"step", "error_type", "error_message", "stack_trace"}),
            "Parse java.io.IOException no at A.b(A.java:1)");
  dlq("replay", "--all");
  EXPECT_THAT(column(read("out.jsonl"), "amount"), ElementsAre("1", "1", "2", "3"));
}

TEST_F(Import, NamesEachBadLineAndTakesTheRest) {
  write("rows.jsonl", R"({"raw_message":"a"}
{"raw_message":
{"what":1}
{"raw_message":"b","failed_at":"yesterday"}
{"raw_message":"[redacted]","redacted":true}
{"raw_message":"c","headers":[1]}
{"raw_message":"d","child_path":"x"}
{"raw_message":"e","resolution":"discarded"}
)");
  const Exit exit = dlq("import", "rows.jsonl --json");
  EXPECT_EQ(exit.code, 2);
  EXPECT_EQ(members(exit.out, {"imported", "resolved", "bad"}), "1 1 6");
  for (int line = 2; line <= 7; ++line) EXPECT_THAT(exit.err, HasSubstr(fmt::format("rows.jsonl:{}: ", line)));
}

TEST_F(Import, StoppedHalfwayByAnUnwritableStoreItAddsTheRestOnce) {
  std::string rows;
  for (int n = 0; n < 8000; ++n) rows += fmt::format("{{\"raw_message\":\"{:01000}\"}}\n", n / 2);
  write("rows.jsonl", rows);
  EXPECT_EQ(run("ulimit -f 4000; bycatch dlq import p.yaml rows.jsonl").code, 128 + SIGXFSZ);
  EXPECT_EQ(run("ulimit -f 4000; trap '' XFSZ; bycatch dlq import p.yaml rows.jsonl").code, 1);
  const int stored = std::stoi(ledger());
  EXPECT_GT(stored, 0);
  EXPECT_EQ(members(dlq("import", "rows.jsonl --json").out, {"imported", "known"}),
            fmt::format("{} {}", 8000 - stored, stored));
  EXPECT_EQ(ledger(), "8000 0 0 8000 0");
}

TEST_F(Import, RowsThatNameAnotherPlaceAreOtherLetters) {
  const std::string header = "id,source_topic,partition,position,key,first_seen_at,raw_message,error_message\n";
  const std::vector<std::string> places = {"1,a,0,1,k,",          "2,a,0,1,k,",         "1,b,0,1,k,", "1,a,1,1,k,",
                                           "1,a,0,2,k,",          "1,a,0,1,j,",         ",a,0,1,k,",  ",a,0,2,k,",
                                           ",a,0,1,k,2024-01-31", ",b,0,1,k,2024-01-31"};
  std::string all = header;
  for (const std::string& place : places) {
    write("one.csv", header + place + ",same,no\n");
    EXPECT_EQ(member(dlq("import", "one.csv --json").out, "imported"), "1") << place;
    all += place + ",same,no\n";
  }
  write("all.csv", all);
  EXPECT_EQ(members(dlq("import", "all.csv --json").out, {"imported", "known"}), "0 10");
}

TEST_F(Import, ReadsASpreadsheetsCsv) {
  write("rows.csv", "\xEF\xBB\xBFPipeline Step;Input Element;Timestamp\r\nMap;\"a;b\";2024-01-31 08:00\r\n;;\r\n");
  EXPECT_EQ(dlq("import", "rows.csv").code, 0);
  write("frame.csv", "Failures\nraw_message,position\nc,3.0\n");
  EXPECT_EQ(dlq("import", "frame.csv --skip-rows 1").code, 0);
  EXPECT_THAT(column(dlq("export").out, "raw_message"), ElementsAre("a;b", "c"));
  EXPECT_EQ(letter(2, "position"), "3");
}

TEST_F(Import, ALetterThatTheFileResolvesLaterIsLeftOut) {
  configure("", "dead_letters: {forward: [{resolutions: true, file: q.jsonl}, {resolutions: true, file: q.csv}]}");
  run_on(renamed_deals(3));
  run("bycatch dlq discard p.yaml --id 2; bycatch run p.yaml");
  for (const char* source : {"q.jsonl", "q.csv", "- < q.jsonl", "<(gzip < q.jsonl)"}) {
    const std::string other = new_store("other");
    EXPECT_EQ(members(dlq("import", fmt::format("{} --json {}", other, source)).out, {"imported", "resolved"}), "2 2")
        << source;
    EXPECT_THAT(column(dlq("export", other).out, "position"), ElementsAre("1", "3"));
  }
}

}  // namespace
}  // namespace bycatch::test
