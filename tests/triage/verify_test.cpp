#include "triage/tampering.hpp"

namespace bycatch::test {
namespace {

class Verify : public TamperingTest {
 protected:
  Exit verify(std::string_view options = {}) const { return run(fmt::format("bycatch verify p.yaml {}", options)); }

  /// The exit code, and the types of the problems.
  std::string verdict(std::string_view options = {}) const {
    const Exit exit = verify(fmt::format("--json {}", options));
    std::string text = std::to_string(exit.code);
    const std::string problems = member(exit.out, "problems");
    for (std::size_t at = 0; (at = problems.find(R"({"type":")", at)) != std::string::npos;) {
      at += 9;
      text += " " + problems.substr(at, problems.find('"', at) - at);
    }
    return text;
  }
};

TEST_F(Verify, AgreesWithASoundPipelineAndChangesNothing) {
  EXPECT_THAT(verify().out, HasSubstr("has not run yet"));
  EXPECT_FALSE(has(".bycatch"));
  run_on(deals(200) + renamed_deals(3, 200));
  configure("aliases: [total]");
  dlq("discard", "--id 1");
  dlq("replay", "--all");
  const std::string fingerprint = "cat out.jsonl .bycatch/deals/state.db | cksum; bycatch status p.yaml --json";
  const std::string before = run(fingerprint).out;
  EXPECT_EQ(verify().out, "All agree: 195 written (195 found in files), 0 pending and 7 dead.\n");
  EXPECT_EQ(members(verify("--json").out, {"ok", "problems", "notes", "records_in_files", "discarded"}),
            "true [] [] 195 1");
  EXPECT_EQ(run(fingerprint).out, before);
}

TEST_F(Verify, NamesDamageToTheOutput) {
  run_on(deals(200));
  const std::string output = read("out.jsonl");
  const std::size_t first_end = output.find('\n');
  const auto with = [&](std::size_t at, std::string_view bytes) {
    return std::string(output).replace(at, bytes.size(), bytes);
  };
  for (const auto& [damaged, expected] : std::vector<std::pair<std::string, std::string>>{
           {output.substr(first_end + 1), "5 output_changed output_short"},
           {output.substr(0, output.size() - 3), "5 output_changed output_damaged output_short"},
           {output + "{}\n", "5 output_grown"},
           {with(output.size() - 5, "X"), "5 output_changed"},
           {with(2, std::string(4, '\0')), "5 output_damaged"},
           {with(0, "{}\n{}" + std::string(first_end - 5, ' ')), "5 output_surplus"}}) {
    write("out.jsonl", damaged);
    EXPECT_EQ(verdict(), expected);
    EXPECT_EQ(verify("--allow-moved").code, 5);
  }
  run("rm out.jsonl");
  EXPECT_THAT(verify().out, HasSubstr("out.jsonl held committed records, and is gone"));
  EXPECT_EQ(verdict(), "5 output_missing output_short");
  EXPECT_EQ(verdict("--allow-moved"), "0");
}

TEST_F(Verify, NamesDamageToTheStore) {
  const std::string long_line = std::string(600'000, 'x') + "\n";
  for (const auto& [statement, expected] : std::vector<std::pair<std::string, std::string>>{
           {"DELETE FROM dead_letters WHERE id = 2", "5 letter_missing"},
           {"DELETE FROM open_letters WHERE bits = 2", "5 letter_index group_count ledger_count"},
           {"UPDATE dead_letters SET raw_message = NULL WHERE id = 1", "5 record_incomplete"},
           {"UPDATE blob_parts SET text = 'x'", "5 record_incomplete"},
           {"UPDATE blobs SET users = 2", "5 blob_count"},
           {"UPDATE partitions SET read = read + 1, pending = 1", "5 ledger_count"},
           {"UPDATE partitions SET read = read - 1, written = written - 1", "5 output_surplus"},
           {"UPDATE sinks SET state = 'nonsense'", "5 store_damaged"}}) {
    run("bycatch reset p.yaml --yes");
    run_on(deals(50) + long_line, "--set limits.record_size=1KiB");
    ASSERT_EQ(verdict(), "0");
    change_store(statement);
    EXPECT_EQ(verdict(), expected) << statement;
  }
}

TEST_F(Verify, NamesADamagedPage) {
  if (!store_url.empty()) GTEST_SKIP() << "PostgreSQL looks after its own pages";
  run_on(deals(2000));
  change_store("PRAGMA wal_checkpoint(TRUNCATE)");
  run("db=.bycatch/deals/state.db; yes | dd of=$db bs=8192 count=1 conv=notrunc seek=$(($(stat -c %s $db) / 8192 - "
      "1))");
  EXPECT_THAT(verdict(), testing::StartsWith("5 store_damaged"));
}

TEST_F(Verify, ReadsRolledTablesAndForwardedCopies) {
  configure("", "dead_letters: {forward: [{file: copies.jsonl}]}");
  const std::string rolled = "--set sink.file.path=out.csv --set sink.file.roll.size=1KiB";
  run_on(deals(100) + R"({"id":100,"amount":1,"note":"two \"\nlines"})", rolled);
  EXPECT_EQ(members(verify("--json " + rolled).out, {"ok", "records_in_files"}), "true 97");
  run("sed -i 2d out-000001.csv");
  EXPECT_EQ(verdict(rolled), "5 output_short");
  run("rm out-000002.csv; truncate -s -1 copies.jsonl");
  EXPECT_EQ(verdict(rolled), "5 output_missing output_short output_changed output_damaged");
}

TEST_F(Verify, SaysWhichSinksItCannotRead) {
  run_on(deals(50), "--set sink.file.path=-");
  const Exit exit = verify("--set sink.file.path=-");
  EXPECT_EQ(exit.code, 0);
  EXPECT_THAT(exit.out, HasSubstr("were not checked: `sink`"));
}

TEST_F(Verify, JudgesWhatIsCommittedBesideARunAndAfterACrash) {
  configure("", "", "path: in.jsonl, follow: true");
  write("in.jsonl", deals(50));
  Background running(*this, "bycatch run p.yaml --no-supervisor");
  ASSERT_TRUE(eventually([&] { return ledger() == "50 48 0 2 0"; }));
  for (int round = 1; round <= 10; ++round) {
    append("in.jsonl", deals(500, 500 * round));
    EXPECT_EQ(verdict(), "0");
  }
  running.stop(SIGKILL);
  append("out.jsonl", "{\"id\":");
  EXPECT_EQ(verdict(), "0");
  EXPECT_THAT(verify().out, HasSubstr("that no commit covers yet"));
  run("rm out.jsonl");
  EXPECT_EQ(verdict("--allow-moved"), "5 output_missing");
}

}  // namespace
}  // namespace bycatch::test
