// Bad input never harms a neighbour, and no way of saving a file is misread in silence.

#include "core/text.hpp"
#include "support/deals.hpp"
#include "support/sanitizers.hpp"

namespace bycatch::test {
namespace {

using namespace std::string_literals;
using Input = DealsTest;

TEST_F(Input, BinaryLineComesBackExactly) {
  const std::string binary = "\xFF\xFE\x00\x80"s;
  for (const std::string& input : {"{\"id\":1}\n" + binary + "\n{\"id\":2}\n", binary + "\n{\"id\":1}\n{\"id\":2}\n"}) {
    run("bycatch reset p.yaml --yes");
    EXPECT_EQ(counts(run_on(input)), "3 2 1");
    const std::string letter = letters().at(0);
    EXPECT_EQ(base64_decode(member(letter, "raw_base64")), binary);
    EXPECT_EQ(member(letter, "reason"), "undecodable");
    EXPECT_TRUE(is_utf8(letter + run("bycatch dlq show p.yaml 1; bycatch dlq list p.yaml").out));
  }
}

TEST_F(Input, CutRecordDoesNotSwallowTheNext) {
  EXPECT_EQ(counts(run_on("{\"id\": \"a\", \"amount\":\n{\"id\":\"b\"}\n{\"id\": \"c\n{\"id\":\"d\"}\n")), "4 2 2");
  EXPECT_EQ(read("out.jsonl"), "{\"id\":\"b\"}\n{\"id\":\"d\"}\n");
  EXPECT_EQ(member(letters().at(1), "position"), "3");
}

TEST_F(Input, LongNumbersKeepTheirDigits) {
  const std::string good = R"({"id": 228930314431312345, "amount": 123456789012345678901234567890})";
  const std::string bad = R"({"id": 123456789012345678901234567890, "amount": -1})";
  run_on(good + "\n" + bad);
  EXPECT_EQ(read("out.jsonl"), good + "\n");
  EXPECT_EQ(member(letters().at(0), "raw_message"), bad);
}

TEST_F(Input, ValueThatIsNoObjectSaysSo) {
  EXPECT_EQ(run_on("[\"id\", \"amount\"]\n\"text\"\nnull\n").code, 4);
  std::vector<std::string> messages;
  for (const std::string& letter : letters()) messages.push_back(member(letter, "error_message"));
  EXPECT_THAT(messages, ElementsAre("the record is an array, not an object", "the record is a string, not an object",
                                    "the record is null, not an object"));
}

TEST_F(Input, WindowsFileGivesTheSameResult) {
  EXPECT_EQ(counts(run_on("\xEF\xBB\xBF{\"id\":1}\r\n\r\n  \t\r\n{}\r\n\n\xEF\xBB\xBF{\"id\":2}")), "3 2 1");
  EXPECT_EQ(read("out.jsonl"), "{\"id\":1}\n{\"id\":2}\n");
  EXPECT_EQ(member(letters().at(0), "raw_message"), "{}");
  EXPECT_EQ(member(letters().at(0), "position"), "4");
}

TEST_F(Input, EmptyFileIsNoError) {
  const Exit exit = run_on("");
  EXPECT_EQ(exit.code, 0);
  EXPECT_EQ(counts(exit), "0 0 0");
}

TEST_F(Input, LineOverTheLimitIsKeptWhole) {
  std::string accents;
  for (int i = 0; i < 1'500'000; ++i) accents += "é";
  for (const std::string& line : {std::string(1025, 'x'), "x" + accents, accents + "\xFF"}) {
    run("bycatch reset p.yaml --yes");
    EXPECT_EQ(counts(run_on("{\"id\":1}\n" + line + "\r\n{}\n{\"id\":2}", "--set limits.record_size=1KiB")), "4 2 2");
    const std::vector<std::string> dead = letters();
    EXPECT_EQ(member(dead.at(0), "reason"), "too_large");
    EXPECT_TRUE((is_utf8(line) ? member(dead[0], "raw_message") : base64_decode(member(dead[0], "raw_base64"))) ==
                line);
    EXPECT_EQ(member(dead.at(1), "position"), "3");
  }
}

TEST_F(Input, HugeLineNeedsLittleMemory) {
  const Exit exit = run(std::string(is_sanitized ? "limit=unlimited" : "limit=80000") + R"(
    { echo '{"id":1}'; head -c 120000000 /dev/zero | tr '\0' x; echo; echo '{"id":2}'; } > in.jsonl
    ulimit -d $limit; bycatch run p.yaml --json --set threads=2 && bycatch dlq export p.yaml | tr -cd x | wc -c >&2)");
  EXPECT_EQ(counts(exit), "3 2 1") << exit.err;
  // An alert may come before the count.
  EXPECT_GE(std::stol(exit.err.substr(exit.err.rfind('\n', exit.err.size() - 2) + 1)), 120'000'000);
  if (is_sanitized && !HasFailure()) GTEST_SKIP() << "all but the limit on memory, which a sanitizer alone exceeds";
}

TEST_F(Input, DeepLineIsOneDeadLetter) {
  const std::string deep = R"({"id":1,"a":)" + std::string(100000, '[') + std::string(100000, ']') + "}";
  EXPECT_EQ(counts(run_on(deep + "\n{\"id\":2}\n")), "2 1 1");
  EXPECT_EQ(member(letters().at(0), "error_type"), "too_deep");
  EXPECT_TRUE(member(letters().at(0), "raw_message") == deep);
}

TEST_F(Input, FileOfAnotherKindIsRefusedByName) {
  const std::vector<std::pair<std::string, std::string>> cases = {{"\xFF\xFE{\0}\0\n\0"s, "UTF-16"},
                                                                  {"\0{\0}\0\n"s, "UTF-16"},
                                                                  {"id;amount\n1;2\n", "CSV"},
                                                                  {"PAR1....", "Parquet"},
                                                                  {"\x1F\x8B\x08\0"s, "cut short"}};
  for (const auto& [input, cause] : cases) {
    const Exit exit = run_on(input);
    EXPECT_EQ(exit.code, 1) << cause;
    EXPECT_THAT(exit.err, HasSubstr(cause));
    EXPECT_EQ(counts(exit), "0 0 0");
  }
  EXPECT_EQ(counts(run_on("Deals, as of Monday\n{\"id\":1}\n")), "2 1 1");
}

TEST_F(Input, NoLineOfOneDocumentPassesForARecord) {
  EXPECT_EQ(counts(run_on("{\"data\":[\n{\"id\":1},\n{\"id\":2}\n]}\n")), "1 0 1");
}

TEST_F(Input, RecordTextCannotDriveTheTerminal) {
  run_on("{\"id\":1}\n\x1B[2J\xC2\x9B\n");
  const std::string shown = run("bycatch dlq list p.yaml; bycatch dlq show p.yaml 1; bycatch try p.yaml 2>&1").out;
  EXPECT_THAT(shown, HasSubstr(R"(\x1B[2J\xC2\x9B)"));
  EXPECT_THAT(shown, Not(HasSubstr("\x1B")));
}

}  // namespace
}  // namespace bycatch::test
