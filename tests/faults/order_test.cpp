#include <bycatch/bycatch.hpp>

#include "faults/trouble.hpp"

#include <numeric>
#include <random>
#include <set>

namespace bycatch::test {
namespace {

/// Refuses each value as often as it is told to.
struct Ledgered final : SinkOf<int> {
  void write_values(std::vector<int>& values, std::vector<Rejection>& rejections) override {
    for (std::size_t row = 0; row < values.size(); ++row) {
      refusals[values[row]]-- > 0 ? rejections.push_back({row, retryable("locked").error()})
                                  : rows.push_back(values[row]);
    }
  }
  std::map<int, int> refusals;
  std::vector<int> rows;
};

bool is_in_order_by_key(const std::vector<int>& values, const std::function<int(int)>& key_of) {
  std::map<int, int> last;
  return std::ranges::all_of(values, [&](int value) {
    return value >= std::exchange(last.try_emplace(key_of(value), 0).first->second, value);
  });
}

TEST(Order, NoRecordOvertakesThroughRetriesSplitsAndRestarts) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const int keys = std::array{1, 3, 40}[seed % 3];
    const int children = seed % 2 == 0 ? 1 : 3;
    std::vector<int> input(120);
    std::iota(input.begin(), input.end(), 0);
    const auto sink = std::make_shared<Ledgered>();
    std::map<int, int> failures;
    for (int count = 0; count < 12; ++count) {
      // A sink is given all of a record's children at once.
      auto& which = children == 1 && count % 2 == 0 ? sink->refusals : failures;
      which[static_cast<int>(random() % (120UL * children))] = static_cast<int>(random() % 3);
    }

    std::atomic<bool> drain = false;
    std::vector<int> calls;
    const auto split = [&](int n) {
      std::vector<int> parts(children);
      std::iota(parts.begin(), parts.end(), n * children);
      return parts;
    };
    const auto call = [&](int n) {
      calls.push_back(n);
      if (random() % 60 == 0) drain = true;
      return failures[n]-- > 0 ? retryable("busy") : Result<int>(n);
    };
    const Folder folder;
    const Job job = from(input)
                        .order_by([&](int n) { return std::to_string(n % keys); })
                        .flat_map("split", split)
                        .map("call", call)
                        .to(sink);
    while (job.run({.name = "job", .state_dir = folder.path("state"), .retry = {.base = 1ms}, .drain = &drain}).state !=
           RunState::finished)
      drain = false;

    const auto key_of = [&](int n) { return n / children % keys; };
    EXPECT_TRUE(is_in_order_by_key(calls, key_of));
    EXPECT_TRUE(is_in_order_by_key(sink->rows, key_of));
    EXPECT_EQ(sink->rows.size(), 120 * children);
    EXPECT_EQ(std::set(sink->rows.begin(), sink->rows.end()).size(), 120 * children);
  }
}

TEST(Order, OtherKeysFlowAndADeadLetterReleasesItsKey) {
  const auto call = [](const std::string& text) {
    return text == "a1" ? retryable("busy") : Result<std::string>(text);
  };
  const auto [outputs, failures] = from<std::string>({"a0", "a1", "b0", "a2", "b1", "a3"})
                                       .order_by([](const std::string& text) { return text.substr(0, 1); })
                                       .map("call", call)
                                       .collect({.retry = {.base = 1ms}});
  EXPECT_THAT(outputs, ElementsAre("a0", "b0", "b1", "a2", "a3"));
  EXPECT_EQ(failures.at(0).retry_count(), 4);
}

TEST(Order, HoldAfterDeadParksAKeyUntilItsLetterIsReplayed) {
  const Folder folder;
  bool is_mended = false;
  const std::vector<std::string> input = {"a0", "a1", "b0", "a2", "b1", "a3"};
  const Job job = from(input)
                      .order_by([](const std::string& text) { return text.substr(0, 1); }, /*hold_after_dead=*/true)
                      .map("check",
                           [&](const std::string& text) {
                             return text == "a1" && !is_mended ? invalid("bad") : Result<std::string>(text);
                           })
                      .to(file_sink(folder.path("out")));
  const RunOptions options{.name = "job", .state_dir = folder.path("state")};
  const Ledger parked{.read = 6, .written = 3, .pending = 2, .dead = 1};
  EXPECT_EQ(job.run(options).ledger, parked);
  EXPECT_EQ(job.run(options).ledger, parked);
  EXPECT_EQ(job.replay(options).ledger, parked);
  is_mended = true;
  EXPECT_EQ(job.replay(options).ledger, (Ledger{.read = 6, .written = 6}));
  EXPECT_EQ(folder.read("out"), "a0\nb0\nb1\na1\na2\na3\n");
}

using OrderInYaml = TroubleTest;

TEST_F(OrderInYaml, AKeyIsItsValueAndARecordWithNoneIsDead) {
  write("in.jsonl", R"({"k":7,"do":"fail"}
{"k":"\u0037"}
{"k":8}
{}
not json
)");
  write_pipeline("", "order: {key: record.k, hold_after_dead: true}\nretry: {base: 1ms}");
  const Exit exit = run(fmt::format("{} run p.yaml", command));
  EXPECT_THAT(exit.out, HasSubstr("wait behind dead letters"));
  EXPECT_EQ(read("out.jsonl") + status("pending") + status("dead"), "{\"k\":8}\n13");
  EXPECT_THAT(member(letters().at(0), "error_message"), HasSubstr("order.key"));

  write_pipeline("");
  EXPECT_EQ(counts(run_through()), "5 2 3");
}

}  // namespace
}  // namespace bycatch::test
