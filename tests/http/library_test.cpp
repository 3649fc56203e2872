// The same connectors from C++, and the sink that halves batches.

#include <bycatch/batch_sink.hpp>
#include <bycatch/bycatch.hpp>
#include <bycatch/http.hpp>

#include "http/api.hpp"

namespace bycatch::test {
namespace {

class Library : public HttpTest {
 protected:
  RunOptions options() const {
    return {.name = "calls", .state_dir = path("state"), .retry = {.attempts = 3, .base = 5ms, .max = 10ms}};
  }
};

struct Table final : BatchSinkOf<int> {
  explicit Table(std::function<Result<>(std::span<const int>)> check) : BatchSinkOf(100), check(std::move(check)) {}
  Result<> write_batch(std::span<const int> values) override {
    ++calls;
    Result<> verdict = check(values);
    if (verdict) rows.insert(rows.end(), values.begin(), values.end());
    return verdict;
  }

  std::function<Result<>(std::span<const int>)> check;
  std::vector<int> rows;
  int calls = 0;
};

TEST_F(Library, HttpAndExecAreStepsOfTheComposer) {
  api.serve([](const Seen& seen) { return Said{seen.holds(1) ? 400 : 200, "7"}; });
  const std::vector<Json> records = {*Json::parse(R"({"id":0})"), *Json::parse(R"({"id":1})")};
  const auto [outputs, failures] = from(records)
                                       .steps(fmt::format(R"(
- http: {{url: "{}", method: POST, into: score}}
- exec: {{command: [sed, -u, 's/.*/{{"record":[&]}}/']}})",
                                                          api.url()))
                                       .collect();
  ASSERT_THAT(outputs, SizeIs(1));
  EXPECT_EQ(Codec<Json>::encode(outputs[0]), R"([{"id":0,"score":7}])");
  EXPECT_THAT(failures, SizeIs(1));
}

TEST_F(Library, TheHttpSinkSendsEncodedValues) {
  api.serve([](const Seen& seen) { return Said{seen.holds(2) ? 404 : 200}; });
  const std::vector<std::string> lines = {R"({"id":0})", "],[", R"({"id":2})", R"({"id":3})"};
  const auto sink = http_sink(
      {.url = api.url(), .batch = 10, .bearer = "abc", .errors = {{"http_404", ErrorOverride::Action::skip}}});
  const Ledger ledger = from(lines).to(sink).run(options()).ledger;
  EXPECT_EQ(fmt::format("{} {} {}", ledger.written, ledger.filtered, ledger.dead), "2 1 1");
  EXPECT_EQ(api.seen().at(0).body, R"([{"id":0},{"id":2},{"id":3}])");
  EXPECT_EQ(api.seen().at(0).header("Authorization"), "Bearer abc");
  EXPECT_THROW(http_sink({.url = "127.0.0.1"}), Exception);
  EXPECT_THROW(http_sink({}), Exception);
  EXPECT_THROW(http_sink({.url = api.url(), .errors = {{"http_404", ErrorOverride::Action::pass}}}), Exception);
}

TEST_F(Library, ABatchSinkFindsTheGuiltyAndKeepsTheOrder) {
  const auto table = std::make_shared<Table>([](std::span<const int> values) -> Result<> {
    if (std::ranges::count(values, 637) > 0) return invalid("constraint");
    return {};
  });
  std::vector<int> numbers = range(1000);
  EXPECT_EQ(from(numbers).to(table).run(options()).ledger.dead, 1);
  std::erase(numbers, 637);
  EXPECT_EQ(table->rows, numbers);
}

TEST(Halving, TakesLogarithmicCallsForOneGuiltyRowAnywhere) {
  for (const Category category : {Category::validation, Category::retryable}) {
    for (const int guilty : range(100)) {
      Table table([&](std::span<const int> values) -> Result<> {
        if (std::ranges::count(values, guilty) > 0) return std::unexpected(Error{category});
        return {};
      });
      std::vector<int> values = range(100);
      std::vector<Rejection> rejections;
      table.write_values(values, rejections);
      ASSERT_THAT(rejections, ElementsAre(testing::Field(&Rejection::row, guilty)));
      ASSERT_THAT(table.rows, SizeIs(99));
      ASSERT_LE(table.calls, 15);
    }
  }
}

TEST(Halving, SparesAServiceThatIsDown) {
  for (const auto& [error, calls] : {std::pair(Error{Category::retryable}, 23),
                                     {Error{Category::outage}, 1},
                                     {Error{.category = Category::retryable, .retry_after = 1s}, 1}}) {
    Table table([refusal = error](std::span<const int>) { return std::unexpected(refusal); });
    std::vector<int> values = range(1000);
    std::vector<Rejection> rejections;
    table.write_values(values, rejections);
    EXPECT_EQ(table.calls, calls);
    EXPECT_THAT(rejections, SizeIs(1000));
    EXPECT_EQ(values, range(1000));
  }
}

TEST_F(Library, WhatABatchSinkThrowsIsClassifiedToo) {
  const auto table = std::make_shared<Table>([](std::span<const int> values) -> Result<> {
    if (std::ranges::count(values, 7) > 0) throw std::invalid_argument("constraint");
    return {};
  });
  EXPECT_EQ(from(range(100)).to(table).run(options()).ledger, (Ledger{.read = 100, .written = 99, .dead = 1}));
}

}  // namespace
}  // namespace bycatch::test
