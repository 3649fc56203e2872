#include "support/deals.hpp"

namespace bycatch::test {
namespace {

class Rules : public DealsTest {
 protected:
  void set_steps(const std::string& steps, const std::string& sink = "sink: {file: out.jsonl}") {
    write("p.yaml", "name: deals\nsource: {file: in.jsonl}\n" + sink + "\nsteps:\n" + steps);
  }
  /// The outputs, and then each failure's message.
  std::string result_of(const std::string& steps, const std::string& input) {
    set_steps(steps);
    const Exit exit = run("bycatch reset p.yaml --yes");
    if (exit.code != 0) return exit.err;
    if (const Exit ran = run_on(input); ran.code == 1) return ran.err;
    std::string result = read("out.jsonl");
    for (const std::string& letter : letters()) result += "! " + member(letter, "error_message") + "\n";
    return result;
  }
};

TEST_F(Rules, SetSeesTheRecordAsItCame) {
  EXPECT_EQ(result_of(R"(
  - set:
      a: record.b
      b: record.a
      owner.cents: record.a / 100
      line: meta.source + ":" + string(meta.position)
      maybe: record.?missing
      late: now > timestamp("2020-01-01T00:00:00Z")
  - remove: [secret, owner.id, absent.too]
)",
                      R"({"a":150,"b":123456789012345678901234567890,"secret":1,"owner":{"id":1}})"),
            R"({"a":123456789012345678901234567890,"b":150,"owner":{"cents":1.5},"line":"in.jsonl:1","late":true})"
            "\n");
  EXPECT_EQ(
      result_of("  - set: {a.b: 1}", "{\"a\":5}\n[]"),
      "! a.b: cannot be set, since what should hold it is not an object\n! the record is an array, not an object\n");
}

TEST_F(Rules, RemoveGoesIntoLists) {
  EXPECT_EQ(result_of("  - remove: items.card", R"({"items":[{"card":1,"n":2},3]})"), "{\"items\":[{\"n\":2},3]}\n");
}

TEST_F(Rules, AnUntypedCellIsNeverSilentlyUnequalToANumber) {
  write("in.csv", "id,name\n1,a\n");
  for (const char* rule : {"record.id == 1", "1.0 != record.id", "record.id in [1, 2]"}) {
    set_steps(fmt::format("  - filter: {}", rule));
    EXPECT_THAT(run("bycatch try p.yaml --input in.csv").err, HasSubstr("give it a type with `fields`")) << rule;
  }
}

TEST_F(Rules, AnErrorIsNeverFalse) {
  set_steps("  - filter: record.n > 1\n  - {check: record.n < 9, message: too many}\n");
  const Exit exit = run_on("{\"n\":1}\n{\"n\":2}\n{\"n\":9}\n{}\n{\"n\":\"hunter2\"}\n");
  EXPECT_EQ(counts(exit) + " " + member(exit.out, "filtered"), "5 1 3 1");
  EXPECT_EQ(member(letters().at(0), "error_message"), "too many");
  EXPECT_EQ(member(letters().at(1), "stack_trace"), "p.yaml:5:13");
  EXPECT_THAT(run("bycatch status p.yaml").out, Not(HasSubstr("hunter2")));
}

TEST_F(Rules, SplitBalancesTheLedger) {
  set_steps("  - split: record.items\n  - check: record.n > 0\n");
  const std::string parent = R"({"items":[{"n":1},{"n":0},{"n":3}]})";
  const Exit exit = run_on(parent + "\n{\"items\":[]}\n{\"items\":1}\n");
  EXPECT_EQ(member(exit.out, "this_run"),
            R"({"read":3,"split":2,"written":2,"filtered":1,"pending":0,"dead":2,"discarded":0})");
  EXPECT_EQ(member(letters().at(0), "raw_message"), parent);
  EXPECT_EQ(member(letters().at(0), "element"), R"({"n":0})");
}

TEST_F(Rules, LookupJoinsByText) {
  write("owners.jsonl", "{\"id\":\"7\",\"team\":\"north\"}\n{\"id\":8,\"team\":\"south\"}\n");
  const std::string lookup = "  - lookup: {file: owners.jsonl, key: id, match: record.owner";
  EXPECT_EQ(result_of(lookup + ", into: o}", "{\"owner\":7.0}\n{\"owner\":9}"),
            "{\"owner\":7.0,\"o\":{\"id\":\"7\",\"team\":\"north\"}}\n! owners.jsonl has no row with this `id`: 9\n");
  EXPECT_EQ(result_of(lookup + ", on_missing: keep}", "{\"id\":1,\"owner\":\"8\"}\n{\"owner\":null}"),
            "{\"id\":1,\"owner\":\"8\",\"team\":\"south\"}\n{\"owner\":null}\n");
  EXPECT_EQ(result_of(lookup + ", on_missing: filter}", "{\"owner\":9}"), "");

  append("owners.jsonl", "{\"id\":7,\"team\":\"west\"}\n");
  EXPECT_THAT(result_of(lookup + "}", "{}"), HasSubstr("rows 1 and 3 of owners.jsonl differ"));
  append("owners.jsonl", "{\n");
  EXPECT_THAT(result_of(lookup + "}", "{}"), HasSubstr("owners.jsonl:4: not valid JSON"));
}

TEST_F(Rules, ARecordGoesToTheFirstSinkThatMatches) {
  set_steps("",
            "sinks:\n  - {name: big, when: record.n > 9, file: big}\n  - {name: some, when: record.n > 0, file: some}");
  EXPECT_EQ(counts(run_on("{\"n\":10}\n{\"n\":1}\n{\"n\":0}\n")), "3 2 1");
  EXPECT_EQ(read("big") + "|" + read("some"), "{\"n\":10}\n|{\"n\":1}\n");
  EXPECT_EQ(member(letters().at(0), "error_type"), "no_matching_sink");
  EXPECT_THAT(run("bycatch check p.yaml --set sinks.some.file.path=./big").err,
              HasSubstr("another sink writes this file"));
}

TEST_F(Rules, SeveralSinksCanRoll) {
  set_steps("",
            "sinks:\n  - {name: a, when: record.n > 1, file: {path: a.csv, roll: {size: 1}}}\n  - {name: b, file: "
            "{path: b.jsonl, roll: {size: 1}}}");
  EXPECT_EQ(counts(run_on("{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n")), "3 3 0");
  EXPECT_EQ(run("cat a-000001.csv a-000002.csv b-*").out, "n\n2\nn\n3\n{\"n\":1}\n");
}

TEST_F(Rules, CheckPutsACaretUnderThePlace) {
  EXPECT_THAT(result_of(R"(  - check: "record.a == \"x\" && recrod.b")", ""),
              HasSubstr("|                                  ^~~~~~\n"));
  EXPECT_THAT(result_of("  - check: >\n      record.a &&\n      record.b.sise()\n", ""),
              HasSubstr("p.yaml:7:16: error:"));
  EXPECT_THAT(result_of("  - filter: !has(record.a) && true", ""), HasSubstr("put quotes around the value"));
  EXPECT_THAT(result_of("  - filter: ! record.test", ""), HasSubstr("put quotes around the value"));
}

TEST_F(Rules, Eval) {
  EXPECT_EQ(run(R"(bycatch eval 'record.amount / 100' --record '{"amount":150}')").out, "1.5\n");
  EXPECT_EQ(run("bycatch eval '-(1 + 2)'; bycatch eval -- -1; bycatch eval --1; bycatch eval 'x || true'").out,
            "-3\n-1\n1\ntrue\n");
  EXPECT_EQ(run("bycatch eval 1/0").code, 1);
  const Exit unknown = run("bycatch eval '1 + recrod'");
  EXPECT_EQ(unknown.code, 2);
  EXPECT_THAT(unknown.err, HasSubstr("  1 + recrod\n      ^~~~~~"));
}

TEST_F(Rules, UsersTestTheirOwnCases) {
  EXPECT_EQ(run("bycatch test " BYCATCH_SOURCE_DIR "/examples/orders/orders.yaml").out, "4 passed, 0 failed\n");
  write("p.test.yaml", R"(cases:
  - {name: right, input: {id: 1, amount: "2.0"}, output: {amount: 2, id: 1}}
  - {name: wrong output, input: {id: 1}, output: {id: 2}}
  - {name: wrong failure, input: '{"id":', failure: {step: clean}}
)");
  const Exit exit = run("bycatch test p.yaml");
  EXPECT_EQ(exit.code, 1);
  EXPECT_THAT(exit.out,
              HasSubstr("p.test.yaml:3: failed: wrong output\n    expected [{\"id\":2}]\n       found [{\"id\":1}]\n"));
  EXPECT_THAT(exit.out, HasSubstr("it failed in decode with invalid_json"));
  EXPECT_THAT(exit.out, HasSubstr("1 passed, 2 failed"));
}

TEST_F(Rules, InitProposesFieldsThatFitTheSample) {
  write("sample.jsonl", R"({"Title":"a","n":1,"at":"2024-01-31","a: b":{"x":true}})"
                        "\nbad\n"
                        R"({"Title":1941,"n":1.5,"a: b":{"x":false}})");
  EXPECT_EQ(counts(run("bycatch init jobs/new.yaml --from sample.jsonl >&2 && bycatch run jobs/new.yaml --json")),
            "3 2 1");
  EXPECT_THAT(read("jobs/new.yaml"), HasSubstr(R"(      Title: {type: string, required: true}
      n: {type: float, required: true}
      at: {type: date}  # has a value in 1 of 2
      "a: b":
        required: true
        fields:
          x: {type: bool, required: true}
)"));
}

TEST_F(Rules, TheSchemaIsCurrent) {
  const std::string schema = run("bycatch schema").out;
  EXPECT_EQ(member(schema, "properties.steps.items.properties.lookup.required"), R"(["file","key","match"])");
  EXPECT_EQ(run("cat " BYCATCH_SOURCE_DIR "/docs/pipeline.schema.json").out, schema);
}

}  // namespace
}  // namespace bycatch::test
