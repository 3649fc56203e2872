#include "triage/letters.hpp"
#include "triage/redactor.hpp"

namespace bycatch::test {
namespace {

/// Every secret holds `hush`, in some case.
class Redact : public TriageTest {
 protected:
  Redact() {
    write("p.yaml", store_line() + R"(name: deals
source: {file: 'in.*'}
steps:
  - fields: {email: {type: string, pattern: '.*@.*', aliases: [mail]}, amount: {type: int}}
  - set: {loud: 'record.?email.orValue("").upperAscii()'}
  - check: record.amount > 0
sink: {file: out.jsonl}
dead_letters:
  redact: [email, card.number]
  forward: [{file: copies.jsonl}]
)");
    write("in.csv", "amount,mail\nx,hush1@a.example\n1,hush2,extra\n");
    write("in.jsonl", R"({"amount":-1,"email":"hush3@a.example","note":"ask hush3@a.example"}
{"amount":1," Email":"Hush Four"}
{"amount":"oops","card":[{"number":"hush5","kind":"visa"}]}
{"amount":1,"email":"hush6
{"amount":"x","card":{"number":"hush7"},"card":1}
{"amount":"x","body":"{\"email\":\"hush8\"}"}
["hush9"]
{"amount":"x",  "id":10}
{"amount":1,"email":"hush11@a.example"}
)");
    run("bycatch run p.yaml");
  }

  std::string all_shown(const std::string& target, const std::string& options = {}) const {
    return run(fmt::format(
                   R"(dlq() {{ command=$1; shift; BYCATCH_STORE_URL={} bycatch dlq $command {} {} "$@" 2>&1 || echo FAILED; }}
      {{ dlq groups; dlq groups --json; dlq list; dlq export; dlq export --format csv
      for id in $(seq 10); do dlq show $id; done
      dlq sql 'SELECT * FROM dead_letter_queue'; dlq edit --all --field x=1 --dry-run; }} | tr A-Z a-z)",
                   store_url, target, options))
        .out;
  }
};

TEST_F(Redact, NothingShownOrSentHoldsASecret) {
  const std::string shown =
      all_shown("p.yaml") + run("{ cat copies.jsonl; bycatch try p.yaml; bycatch try p.yaml --json; "
                                "bycatch dlq replay p.yaml --all --dry-run; } 2>&1 | tr A-Z a-z")
                                .out;
  EXPECT_THAT(shown, Not(HasSubstr("hush")));
  EXPECT_THAT(shown, Not(HasSubstr("\nfailed\n")));
  EXPECT_EQ(letter(1, "raw_message"), "x,[redacted]");
  EXPECT_EQ(letter(5, "raw_message"), R"({"amount":"oops","card":[{"number":"[redacted]","kind":"visa"}]})");
  EXPECT_THAT(letter(5, "error_message"), HasSubstr("found \"oops\""));
  EXPECT_EQ(letter(10, "raw_message") + letter(10, "redacted"), R"({"amount":"x",  "id":10}(missing))");
  EXPECT_THAT(all_shown("p.yaml", "--reveal"), HasSubstr("hush6"));
  EXPECT_THAT(read("out.jsonl"), HasSubstr("hush11"));
}

TEST_F(Redact, HoldsForAStateFolderAndForABrokenFile) {
  EXPECT_THAT(all_shown(".bycatch/deals"), Not(HasSubstr("hush")));
  for (const char* rest : {"steps: 5", "dead_letters: {redact: {a: b}}", "dead_leters: {redact: [id]}",
                           "dead_letters: {redact: ['${NOT_SET}']}"}) {
    write("p.yaml", store_line() + "name: deals\n" + rest);
    const std::string exported = dlq("export").out;
    EXPECT_EQ(lines_of(exported).size(), 10) << rest;
    EXPECT_THAT(exported, Not(HasSubstr("hush"))) << rest;
    EXPECT_EQ(letter(10, "redacted"), rest == std::string("steps: 5") ? "(missing)" : "true") << rest;
  }
}

TEST_F(Redact, SqlAndEditCannotGoAroundIt) {
  for (const char* sql :
       {store_url.empty() ? "SELECT raw_message FROM main.dead_letter_queue"
                          : "SELECT raw_message FROM bycatch_deals.dead_letter_queue",
        "SELECT message FROM dead_letters",
        "WITH dead_letter_queue AS (SELECT raw_message FROM dead_letters) SELECT * FROM dead_letter_queue"}) {
    EXPECT_THAT(dlq("sql", fmt::format("'{}'", sql)).err, HasSubstr("--reveal")) << sql;
  }
  EXPECT_EQ(dlq("sql", "--json \"SELECT count(*) AS n FROM dead_letter_queue WHERE raw_message LIKE '%hush%'\"").out,
            "{\"n\":0}\n");
  EXPECT_THAT(run("VISUAL=cat bycatch dlq edit p.yaml 3").err, HasSubstr("--reveal"));
  EXPECT_EQ(dlq("edit", R"(3 --record '{"amount":1,"email":"[redacted]"}')").code, 2);
}

TEST(Redactor, MasksWhatAnExceptionOrAnEnvelopeRepeats) {
  Letter letter;
  letter.failed.stream = std::make_shared<Stream>();
  letter.failed.raw = R"({"name":"Alice Smith","plan":"gold"})";
  letter.failed.message = "no gold for Alice (QWxpY2U)";
  letter.failed.element = "Customer(Alice)";
  letter.failed.cause =
      std::make_shared<detail::Cause>(detail::Cause{.pattern = "no gold for Alice (?)", .trace = "at greet(ALICE)"});
  letter.failed.edit_rare().envelope =
      std::make_shared<Envelope>(Envelope{"user/alice smith", {{"Name", "A."}, {"v", "2"}}});
  triage::Redactor(triage::Redactions{{"name", {"name"}}}).mask(letter);

  EXPECT_EQ(letter.failed.message, "no gold for [redacted])");
  EXPECT_EQ(letter.failed.cause->pattern + letter.failed.cause->trace,
            "no gold for [redacted] (?)at greet([redacted])");
  EXPECT_EQ(letter.failed.element, "[redacted]");
  EXPECT_EQ(letter.failed.rare().envelope->key, "[redacted]");
  EXPECT_THAT(letter.failed.rare().envelope->headers, ElementsAre(Header{"Name", "[redacted]"}, Header{"v", "2"}));
}

TEST_F(Redact, LooseSpellingsAScalarParentAndKeysAreMaskedToo) {
  write("p.yaml", R"(name: loose
source: {file: 'loose.*'}
steps: [{fields: {id: int, phone_number: {type: string, aliases: [cell_no]}}, other_fields: reject}]
sink: {file: loose_out.jsonl}
dead_letters: {redact: [phone-number, card.number]})");
  write("loose.csv", "id,Phone Number\nx,hush111\n");
  write("loose.jsonl", R"({"id":"x","phone_number":"hush222"}
{"id":"x","Cell-No":"hush333"}
{"id":"x","card":"hush444"}
{"id":"x","card":["hush555"]}
{"id":1,"phone_number":"hush666","hush666":1}
)");
  run("bycatch run p.yaml");
  const std::string shown = dlq("export").out;
  EXPECT_EQ(lines_of(shown).size(), 6);
  EXPECT_THAT(shown + dlq("groups").out, testing::Not(HasSubstr("hush")));
}

}  // namespace
}  // namespace bycatch::test
