// Dead letters that are hard to handle: long numbers, long traces, old ones, and bytes that the redactor cannot get at.

#include "triage/tampering.hpp"

namespace bycatch::test {
namespace {

using HardLetters = TamperingTest;

TEST_F(HardLetters, LongNumbersKeepTheirDigitsThroughAReplay) {
  run_on(R"({"id":228930314431312345,"total":123456789012345678901234567890})");
  configure("aliases: [total]");
  dlq("replay", "--all");
  EXPECT_EQ(read("out.jsonl"), "{\"id\":228930314431312345,\"amount\":123456789012345678901234567890}\n");
}

TEST_F(HardLetters, ATraceThatIsTooBigIsCutInTheCopyAndWholeInTheStore) {
  run_on(renamed_deals(1));
  const std::string trace(50'000, 't');
  change_store("UPDATE causes SET trace = '" + trace + "'");
  configure("", "dead_letters: {forward: [{max_size: 2KiB, file: copies.jsonl}]}");
  run("bycatch run p.yaml");
  EXPECT_LE(read("copies.jsonl").size(), 2048);
  EXPECT_EQ(members(read("copies.jsonl"), {"id", "truncated"}), "1 true");
  EXPECT_NE(member(read("copies.jsonl"), "store"), "");
  EXPECT_EQ(letter(1, "stack_trace"), trace);
}

TEST_F(HardLetters, ThoseOfEarlierDaysAreNoLongerCountedByTheMinute) {
  run_on(renamed_deals(1));
  change_store("UPDATE arrivals SET minute = minute - 1500");
  run_on(renamed_deals(3));
  EXPECT_EQ(member(dlq("sql", "--json 'SELECT sum(letters) AS n FROM arrivals'").out, "n"), "2");
}

TEST_F(HardLetters, WhenTheRedactorFailsNothingLeavesAndTheLetterStays) {
  // Too large and not text, so it is stored in parts of base64, which the redactor has to decode.
  run_on("{\"card\":\"4111222233334444\",\"x\":\"\xFF" + std::string(600'000, 'x') + "\"}\n",
         "--set limits.record_size=1KiB");
  change_store("UPDATE dead_letters SET message = 'card 4111222233334444'; UPDATE blob_parts SET text = '!' || text");
  configure("", "dead_letters: {redact: [card], forward: [{file: copies.jsonl}]}");
  for (const Exit& exit : {dlq("export"), dlq("list"), dlq("show", "1")}) {
    EXPECT_EQ(exit.code, 1);
    EXPECT_THAT(exit.out + exit.err, Not(HasSubstr("4111222233334444")));
  }
  EXPECT_THAT(run("bycatch run p.yaml").err, testing::AllOf(HasSubstr("damaged"), Not(HasSubstr("4111222233334444"))));
  EXPECT_EQ(read("copies.jsonl"), "");
  EXPECT_EQ(ledger(), "1 0 0 1 0");
}

}  // namespace
}  // namespace bycatch::test
