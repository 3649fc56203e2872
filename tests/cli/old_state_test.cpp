// Folders that earlier versions left, which every later one must open. `old_states/make.sh` says what is in them.

#include "support/deals.hpp"

namespace bycatch::test {
namespace {

class OldState : public DealsTest, public testing::WithParamInterface<int> {};

TEST_P(OldState, OpensWholeAndGoesOn) {
  ASSERT_EQ(run(fmt::format("cp -r '{}/tests/cli/old_states/{}/.' . && gunzip state/state.db.gz", BYCATCH_SOURCE_DIR,
                            GetParam()))
                .code,
            0);
  EXPECT_EQ(run("bycatch verify p.yaml").out, "All agree: 4 written (4 found in files), 1 pending and 3 dead.\n");
  const std::vector<std::string> then = lines_of(read("letters.jsonl"));
  const std::vector<std::string> now = lines_of(run("bycatch dlq export p.yaml --resolved").out);
  ASSERT_EQ(then.size(), 5);
  ASSERT_EQ(now.size(), then.size());
  for (std::size_t index = 0; index < then.size(); ++index) {
    for (const char* name : {"id", "step", "group", "category", "reason", "error_message", "position", "raw_message",
                             "raw_base64", "edited_message", "first_seen_at", "resolved_at", "resolution"}) {
      EXPECT_EQ(member(now[index], name), member(then[index], name)) << name;
    }
  }

  const std::string output = read("out.jsonl");
  const std::string copies = read("copies.jsonl");
  append("in.jsonl", "{\"id\":10,\"amount\":10}\n{}\n");
  const Exit exit = run("bycatch run p.yaml --json --set retry.base=1ms --set retry.max=1ms");
  EXPECT_EQ(counts(exit), "11 6 4") << exit.err;
  EXPECT_EQ(run("bycatch dlq replay p.yaml --id 3 --strict").code, 0);
  ASSERT_THAT(read("out.jsonl"), testing::StartsWith(output));
  EXPECT_THAT(lines_of(read("out.jsonl").substr(output.size())),
              testing::UnorderedElementsAre(R"({"id":8,"amount":8,"slow":true})", R"({"id":10,"amount":10})",
                                            R"({"id":4,"amount":4})"));
  EXPECT_EQ(member(read("copies.jsonl").substr(copies.size()), "id"), "6");
  EXPECT_EQ(run("bycatch verify p.yaml").code, 0);
}

INSTANTIATE_TEST_SUITE_P(Format, OldState, testing::Values(1));

}  // namespace
}  // namespace bycatch::test
