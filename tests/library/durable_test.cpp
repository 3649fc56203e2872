#include <bycatch/bycatch.hpp>

#include "support/deals.hpp"
#include "support/postgres_server.hpp"

#include <ranges>
#include <sstream>

namespace bycatch::test {
namespace {

using namespace std::chrono_literals;
using testing::ThrowsMessage;

/// The numbers from 0 as text; it rejects 13 itself.
struct Counter final : Source {
  explicit Counter(int end) : end(end) {}
  void open(const Context& /*context*/, const Checkpoints& checkpoints) override {
    next = checkpoints.empty() ? 0 : std::stoi(checkpoints.at("source"));
  }
  Status read(Chunk& chunk) override {
    for (; next < end && chunk.records().size() < 5; ++next) {
      if (next == 13) {
        chunk.reject("13", next, {.type = "unlucky"});
      } else {
        chunk.add(std::to_string(next), next, Envelope{"\xFF", {{"h", "1"}, {"h", {}}}});
      }
    }
    chunk.set_checkpoint(std::to_string(next));
    return next < end ? Status::more : Status::end;
  }
  void acknowledge(const Checkpoints& checkpoints) override { acknowledged = checkpoints.at("source"); }

  int end;
  int next = 0;
  std::string acknowledged;
};

/// A database that refuses 7, and can die just before or just after a commit.
struct Table final : SinkOf<int>, Transaction {
  std::string open(const Context& /*context*/, const std::optional<std::string>& /*state*/) override {
    staged.clear();
    return {};
  }
  void write_values(std::vector<int>& values, std::vector<Rejection>& rejections) override {
    for (std::size_t row = 0; row < values.size(); ++row) {
      values[row] == 7 ? rejections.push_back({row, {.type = "constraint"}}) : staged.push_back(values[row]);
    }
  }
  Transaction* transaction() override { return this; }
  void commit(const EpochId& epoch) override {
    if (std::exchange(dies_before, false)) throw std::runtime_error("lost the request");
    rows.insert(rows.end(), staged.begin(), staged.end());
    staged.clear();
    last = epoch;
    if (std::exchange(dies_after, false)) throw std::runtime_error("lost the reply");
  }
  bool was_committed(const EpochId& epoch) override { return last == epoch; }

  std::vector<int> staged;
  std::vector<int> rows;
  EpochId last;
  bool dies_before = false;
  bool dies_after = false;
};

class Durable : public testing::Test, public Folder {
 protected:
  std::vector<std::string> letters(const std::string& options = {}) const {
    return lines_of(run("bycatch dlq export state " + options).out);
  }
  RunOptions options_{.name = "job", .state_dir = path("state"), .threads = 2, .retry = {.base = 1ms}};
};

TEST_F(Durable, ARunOnAnotherMachineSettlesTheEpochInAPostgresStore) {
  for (const auto dies : {&Table::dies_before, &Table::dies_after}) {
    options_.store_url = PostgresServer::emptied().url();
    options_.state_dir = path("state");
    const auto table = std::make_shared<Table>();
    const Job job = from<int>(std::make_shared<Counter>(21)).to(table);
    (*table).*dies = true;
    EXPECT_THAT([&] { return job.run(options_); }, ThrowsMessage<Exception>(HasSubstr("lost the")));

    options_.state_dir = path("elsewhere");
    EXPECT_EQ(job.run(options_).ledger, (Ledger{.read = 21, .written = 19, .dead = 2}));
    EXPECT_EQ(table->rows.size(), 19);
    EXPECT_EQ(lines_of(run("BYCATCH_STORE_URL=" + options_.store_url + " bycatch dlq export state").out).size(), 2);
  }
}

TEST_F(Durable, ATransactionalSinkDecidesTheEpoch) {
  for (const auto dies : {&Table::dies_before, &Table::dies_after}) {
    run("rm -rf state");
    const auto source = std::make_shared<Counter>(20);
    const auto table = std::make_shared<Table>();
    const Job job = from<int>(source).to(table);
    (*table).*dies = true;
    EXPECT_THAT([&] { return job.run(options_); }, ThrowsMessage<Exception>(HasSubstr("lost the")));
    EXPECT_EQ(source->acknowledged, "");
    EXPECT_THAT(letters(), ElementsAre());

    source->end = 21;
    EXPECT_EQ(job.run(options_).ledger, (Ledger{.read = 21, .written = 19, .dead = 2}));
    EXPECT_EQ(table->rows.size(), 19);
    EXPECT_EQ(source->acknowledged, "21");
    EXPECT_EQ(member(letters().at(0), "reason"), "rejected");
    EXPECT_EQ(member(letters().at(0), "key_base64"), "/w==");
    EXPECT_EQ(member(letters().at(0), "headers"), R"([{"name":"h","value":"1"},{"name":"h","value":null}])");
  }
}

TEST_F(Durable, OneHandlerGathersFromSourcesStepsAndSinks) {
  ErrorHandler handler(file_sink(path("failures.jsonl")));
  const auto source = std::make_shared<Counter>(15);
  from(source)
      .map("parse", [](const std::string& text) { return text != "2" ? 0 : throw 1; })
      .report_to(handler)
      .collect();
  EXPECT_EQ(source->acknowledged, "");
  EXPECT_EQ(
      from<int>(source).report_to(handler).to(std::make_shared<Table>()).run(options_).failures_by_step.at("sink"), 1);
  handler.close();
  std::vector<std::string> steps;
  for (const std::string& line : lines_of(read("failures.jsonl"))) steps.push_back(member(line, "step"));
  EXPECT_THAT(steps, ElementsAre("parse", "decode", "sink", "decode"));
}

TEST_F(Durable, ARejectionShowsWhatTheSinkWasGiven) {
  EXPECT_EQ(from({6}).map("next", [](int n) { return n + 1; }).to(std::make_shared<Table>()).run(options_).ledger.dead,
            1);
  EXPECT_EQ(member(letters().at(0), "raw_message") + member(letters().at(0), "element"), "67");
}

TEST_F(Durable, ReplayWritesOnlyWhatFailedAndKeepsIds) {
  // Long enough that its failed children share its bytes.
  const std::string line = "a b1 c b2" + std::string(2000, ' ');
  write("in.txt", line + "\nd\n");
  std::string refused = "b";
  const auto words = [](const std::string& text) {
    std::istringstream stream(text);
    return std::vector<std::string>(std::istream_iterator<std::string>(stream), {});
  };
  const Job job = from(lines_source(path("in.txt")))
                      .flat_map("words", words)
                      .map("check",
                           [&](const std::string& word) {
                             return word.starts_with(refused) ? invalid("refused") : Result<std::string>(word);
                           })
                      .to(file_sink(path("out.txt")));
  EXPECT_EQ(job.run(options_).ledger, (Ledger{.read = 2, .split = 3, .written = 3, .dead = 2}));
  const std::string first_seen = member(letters().at(1), "first_seen_at");

  refused = "b2";
  for (int round = 0; round < 3; ++round)
    EXPECT_EQ(job.replay(options_).ledger, (Ledger{.read = 2, .split = 3, .written = 4, .dead = 1}));
  const std::string letter = letters().at(0);
  EXPECT_EQ(member(letter, "id") + member(letter, "element") + member(letter, "retry_count"), "2b23");
  EXPECT_EQ(member(letter, "first_seen_at"), first_seen);
  EXPECT_EQ(member(letter, "raw_message"), line);

  refused = "-";
  const Job renamed = from(lines_source(path("in.txt"))).flat_map("tokens", words).to(file_sink(path("out.txt")));
  EXPECT_EQ(renamed.replay(options_).this_run.written, 0);
  EXPECT_EQ(job.replay(options_, {.step = "words"}).ledger.dead, 1);
  EXPECT_EQ(job.replay(options_, {.ids = {2}}).ledger.dead, 0);
  EXPECT_EQ(read("out.txt"), "a\nc\nd\nb1\nb2\n");
  EXPECT_EQ(member(letters("--resolved").at(0), "resolution"), "reprocessed");
  EXPECT_EQ(member(run("bycatch status state --json").out, "written"), "5");
}

TEST_F(Durable, ABackoffStallsNothingAndSurvivesARestart) {
  std::atomic<bool> drain = false;
  const auto call = [&](int n) -> Result<int> {
    if (n == 99) drain = true;
    return n == 0 ? retryable("busy") : Result<int>(n);
  };
  const Job job = from(std::views::iota(0, 100)).map("call", call).to(file_sink(path("out.txt")));
  options_.retry = {.attempts = 2, .base = 400ms};
  options_.drain = &drain;
  options_.threads = 1;
  const RunResult first = job.run(options_);
  EXPECT_EQ(first.state, RunState::drained);
  EXPECT_EQ(first.ledger, (Ledger{.read = 100, .written = 99, .pending = 1}));

  options_.drain = nullptr;
  EXPECT_EQ(job.run(options_).ledger, (Ledger{.read = 100, .written = 99, .dead = 1}));
  EXPECT_EQ(member(letters().at(0), "retry_count"), "1");
}

TEST_F(Durable, AFatalErrorBlamesNoRecordAndTheRunResumes) {
  bool is_broken = true;
  std::vector<int> numbers(5000, 1);
  numbers[4000] = 2;
  const auto call = [&](int n) { return n == 2 && is_broken ? throw std::bad_alloc() : n; };
  const auto run_job = [&] { return from(numbers).map("call", call).to(file_sink(path("out.txt"))).run(options_); };
  EXPECT_THROW(run_job(), Exception);
  is_broken = false;
  EXPECT_EQ(run_job().ledger, (Ledger{.read = 5000, .written = 5000}));
  EXPECT_EQ(lines_of(read("out.txt")).size(), 5000);
  numbers[0] = 3;
  EXPECT_THAT(run_job, ThrowsMessage<Exception>(HasSubstr("no longer begins")));
}

TEST_F(Durable, ElementsInMemoryAreReadAgainAfterASetback) {
  struct Shaky final : SinkOf<int> {
    void write_values(std::vector<int>& values, std::vector<Rejection>& /*rejections*/) override {
      if (std::exchange(is_shaken, false)) fatal(setback_error, "lost the connection");
      rows.insert(rows.end(), values.begin(), values.end());
    }
    bool is_shaken = false;
    std::vector<int> rows;
  };
  options_.log = [](const std::string&) {};
  const auto sink = std::make_shared<Shaky>();
  // The first run has no checkpoint to go back to, and the second has one.
  for (const int count : {50, 100}) {
    sink->is_shaken = true;
    const RunResult result = from(std::views::iota(0, count)).to(sink).run(options_);
    EXPECT_EQ(result.ledger, (Ledger{.read = count, .written = count}));
    EXPECT_TRUE(std::ranges::equal(sink->rows, std::views::iota(0, count)));
  }
}

TEST_F(Durable, ExamplesGiveWhatTheySay) {
  const std::string examples = BYCATCH_BINARY_DIR "/examples/";
  EXPECT_EQ(run(examples + "safe_json").out, R"(first@shop.example is 31
line 1 failed in parse: not valid JSON: the text ends inside a value, at byte 40
line 2 failed in require: email: required, but missing or null
line 3 failed in require: age is negative
)");
  EXPECT_EQ(run(examples + "orders").out, R"(W1: 50 EUR
enrich failed on W2 in XXX with std::out_of_range
parse failed on S1;EUR;12 with invalid_json
validate failed on S2 in EUR with invalid
)");

  EXPECT_EQ(run(examples + "device_packets; " + examples + "device_packets").out,
            "2 written, 2 dead\n0 written, 0 dead\n");
  EXPECT_EQ(read("readings.jsonl"),
            "{\"device\":\"boiler\",\"celsius\":65}\n{\"device\":\"cellar\",\"celsius\":12.4}\n");
  const std::string letter = run("bycatch dlq show .bycatch/packets 1 --json").out;
  EXPECT_EQ(member(letter, "key") + " " + member(letter, "raw_base64"), "cellar twB7/w==");
  EXPECT_THAT(member(letter, "stack_trace"), HasSubstr("device_packets.cpp:"));

  write("p.yaml", "name: p\nsource: {file: in}\nsink: {file: out}\nsteps:\n  - mask: {field: card}\n");
  write("in", "{\"card\":\"12345678\"}\n{}\n");
  EXPECT_EQ(member(run(examples + "custom_command run p.yaml --json").out, "dead"), "1");
  EXPECT_EQ(read("out"), "{\"card\":\"****5678\"}\n");
  EXPECT_THAT(run(examples + "custom_command check p.yaml --set steps.0.mask.keep=x").err,
              HasSubstr("p.yaml:5:5: error: keep: must be a number"));
}

}  // namespace
}  // namespace bycatch::test
