#include <bycatch/bycatch.hpp>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <list>
#include <ranges>
#include <set>
#include <thread>

namespace bycatch {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

int refuse_three(int n) { return n != 3 ? n : throw std::invalid_argument("three"); }

std::vector<std::string> brief(const std::vector<Failure>& failures) {
  std::vector<std::string> lines;
  lines.reserve(failures.size());
  for (const Failure& failure : failures) lines.push_back(failure.step() + " " + failure.input());
  return lines;
}

TEST(Composer, WithNoStepsPassesItsInputThrough) {
  const auto [outputs, failures] = from(std::list<std::string>{"a", "b"}).collect();
  EXPECT_THAT(outputs, ElementsAre("a", "b"));
  EXPECT_THAT(failures, ElementsAre());
  EXPECT_THAT(from(std::vector<int>()).collect().outputs, ElementsAre());
}

TEST(Composer, EachStepReturnsANewComposer) {
  const std::vector numbers{1, 2};
  const auto base = from(numbers);
  const auto doubled = base.map("double", [](int n) { return 2 * n; });
  EXPECT_THAT(doubled.collect().outputs, ElementsAre(2, 4));
  EXPECT_THAT(base.collect().outputs, ElementsAre(1, 2));
  EXPECT_THAT([&] { return doubled.map("double", refuse_three); }, ThrowsMessage<Exception>(HasSubstr("is taken")));
}

TEST(Composer, OneFunctionInTwoStepsReportsEachName) {
  const auto result = from(std::vector{1, 2, 3, 2})
                          .map("first", refuse_three)
                          .map("next", [](int n) { return n + 1; })
                          .map("second", refuse_three)
                          .collect();
  EXPECT_THAT(result.outputs, ElementsAre(2));
  EXPECT_THAT(brief(result.failures), ElementsAre("second 3", "first 3", "second 3"));
  EXPECT_EQ(result.failures_by_step.at("first"), 1);
  EXPECT_EQ(result.failures_by_step.at("next"), 0);
  EXPECT_EQ(result.failures_by_step.at("second"), 2);
}

TEST(Composer, APredicateFailsOnlyIfItThrows) {
  const auto result =
      from(std::vector{1, 2, 3}).filter("even", [](int n) { return refuse_three(n) % 2 == 0; }).collect();
  EXPECT_EQ(result.ledger, (Ledger{.read = 3, .written = 1, .filtered = 1, .dead = 1}));
  EXPECT_THAT(brief(result.failures), ElementsAre("even 3"));
}

TEST(Composer, AFlatMapThatThrowsHalfwayEmitsNothing) {
  const auto result =
      from(std::vector{3, 5, 0})
          .flat_map("count", [](int n) { return std::views::iota(0, n) | std::views::transform(refuse_three); })
          .collect();
  EXPECT_THAT(result.outputs, ElementsAre(0, 1, 2));
  EXPECT_EQ(result.ledger, (Ledger{.read = 3, .split = 2, .written = 3, .filtered = 1, .dead = 1}));
}

TEST(Composer, SharesSideInputs) {
  const std::vector<std::string> names{"zero", "one"};
  const auto name_of_number = [](int n, const std::vector<std::string>& table, char end) { return table.at(n) + end; };
  const auto [outputs, failures] =
      from(std::vector{1, 2}).map("name", with_side_inputs(name_of_number, std::cref(names), '!')).collect();
  EXPECT_THAT(outputs, ElementsAre("one!"));
  EXPECT_EQ(failures.at(0).type(), "std::out_of_range");
}

const Tag<std::string> odd{"odd"};

struct Router {
  std::string* calls;
  void setup() const { *calls += "setup "; }
  void start_bundle() const { *calls += "start "; }
  void finish_bundle() const { *calls += "finish "; }
  void teardown() const { *calls += "teardown"; }
  void process(const int& n, Emitter<double>& out) const {
    *calls += ". ";
    if (n % 2 == 1) out.emit(odd, std::to_string(n));
    out.emit(n / 2.0);
    if (n == 3) throw std::runtime_error("first line\nsecond line");
  }
};

TEST(Composer, AppliesAStepObjectWithHooksAndTags) {
  std::string calls;
  const auto composer =
      from(std::vector{0, 1, 2}).map("next", [](int n) { return n + 1; }).apply("route", Router{&calls});
  auto result = composer.tag(odd).collect();
  EXPECT_EQ(calls, "setup start . . . finish teardown");
  EXPECT_THAT(result.outputs, ElementsAre(0.5, 1));
  EXPECT_THAT(result.tagged(odd), ElementsAre("1"));
  EXPECT_EQ(result.failures.at(0).message(), "first line\nsecond line");
  EXPECT_EQ(result.failures.at(0).origin(), "2");
  EXPECT_THAT([&] { composer.collect(); }, ThrowsMessage<Exception>(HasSubstr("`odd` is not declared")));
}

TEST(Composer, AHookThatThrowsStopsTheRunAndStillTearsDown) {
  std::string calls;
  const StepOptions hooks{.setup = [&] { calls += "setup "; },
                          .start_bundle = [&] { calls += "start "; },
                          .finish_bundle = [] { throw std::runtime_error("cannot flush"); },
                          .teardown = [&] { calls += "teardown"; }};
  EXPECT_THAT([&] { from(std::vector{1}).map("step", refuse_three, hooks).collect(); },
              ThrowsMessage<Exception>(HasSubstr("cannot flush")));
  EXPECT_EQ(calls, "setup start teardown");
}

TEST(Composer, OutOfMemoryStopsTheRunAndLeaksNothing) {
  const auto token = std::make_shared<int>();
  const auto composer =
      from(std::vector{1, 2, 3})
          .map("hold", [&](int n) { return std::pair(n, token); })
          .map("grow", [](const auto& held) { return held.first != 2 ? held.second : throw std::bad_alloc(); })
          .categorize<std::exception>(Category::validation);
  EXPECT_THAT([&] { composer.collect(); }, ThrowsMessage<Exception>(HasSubstr("grow: std::bad_alloc")));
  EXPECT_EQ(token.use_count(), 1);
}

TEST(Composer, TakesValuesAndFunctionsThatCannotBeCopied) {
  using Box = std::unique_ptr<int>;
  std::vector<Box> boxes;
  for (const int n : {1, 2, 3}) boxes.push_back(std::make_unique<int>(n));
  const auto composer = from(std::move(boxes))
                            .filter("look", [](const Box& box) { return refuse_three(*box) > 0; })
                            .map("take", [step = std::make_unique<int>(1)](Box box) -> Result<Box> {
                              if (*box == 2) return retryable("busy");
                              *box += *step;
                              return box;
                            });
  const auto [outputs, failures] = composer.collect({.threads = 2});
  EXPECT_EQ(*outputs.at(0), 2);
  EXPECT_THAT(brief(failures), ElementsAre("take (moved into a step)", "look 3"));
  EXPECT_THAT([&] { composer.collect(); }, ThrowsMessage<Exception>(HasSubstr("used them up")));
}

TEST(Composer, AFunctionThatTakesItsInputCannotSpoilTheFailure) {
  const auto spoil = [](std::string&& text) { return std::stoi(std::exchange(text, "spoilt")); };
  EXPECT_THAT(brief(from(std::vector<std::string>{"x"}).map("spoil", spoil).collect().failures),
              ElementsAre("spoil x"));
}

TEST(Composer, RetriesOneChildWithoutRepeatingItsSiblings) {
  std::map<int, int> calls;
  const auto flaky = [&](int n) -> Result<int> {
    if (++calls[n] <= n) return retryable("busy " + std::to_string(calls[n]));
    return n;
  };
  const auto result = from(std::vector{4})
                          .flat_map("count", [](int n) { return std::views::iota(0, n); })
                          .map("call", flaky, {.retry = {.attempts = 3, .base = 1ms}})
                          .collect();
  EXPECT_THAT(result.outputs, ElementsAre(0, 1, 2));
  EXPECT_EQ(calls, (std::map<int, int>{{0, 1}, {1, 2}, {2, 3}, {3, 3}}));
  EXPECT_EQ(result.ledger, (Ledger{.read = 1, .split = 3, .written = 3, .dead = 1}));
  const Failure& failure = result.failures.at(0);
  EXPECT_EQ(failure.category(), Category::poison);
  EXPECT_EQ(failure.reason(), "max_retries_exceeded");
  EXPECT_EQ(failure.message(), "busy 3");
  EXPECT_EQ(failure.retry_count(), 2);
}

TEST(Composer, AStepWithAMemoryCannotLoseARetry) {
  const auto result = from({1, 2})
                          .filter("unique", [seen = std::set<int>()](int n) mutable { return seen.insert(n).second; })
                          .map("call", [](int n) { return n == 2 ? retryable("busy") : Result<int>(n); })
                          .collect({.retry = {.base = 1ms}});
  EXPECT_EQ(result.ledger, (Ledger{.read = 2, .written = 1, .dead = 1}));
  EXPECT_EQ(result.failures.at(0).type(), "not_repeatable");
}

TEST(Composer, AChildIsNeverTakenForItsSibling) {
  const auto result = from({0})
                          .flat_map("shrink", [first = 0](int) mutable { return std::views::iota(first++, 4); })
                          .map("call", [](int n) { return n == 1 ? retryable("busy") : Result<int>(n); })
                          .collect({.retry = {.base = 1ms}});
  EXPECT_THAT(result.outputs, ElementsAre(0, 2, 3));
  EXPECT_EQ(result.failures.at(0).type(), "missing_child");
}

struct Basket {
  std::vector<std::unique_ptr<int>> items;
};

struct Filler {
  int extra = 0;
  void setup() { extra = 10; }
  void process(const int& n, Emitter<Basket>& out, const int& side) const {
    Basket basket;
    basket.items.push_back(std::make_unique<int>(n + side + extra));
    out.emit(std::move(basket));
  }
};

TEST(Composer, AStepObjectKeepsItsHooksWithSideInputs) {
  EXPECT_EQ(*from({1}).apply("fill", with_side_inputs(Filler(), 100)).collect().outputs.at(0).items.at(0), 111);
}

TEST(Composer, RunsOnTheCallingThreadUnlessAsked) {
  const auto thread_of = from(std::vector(200, 0)).map("where", [](int) {
    std::this_thread::sleep_for(200us);
    return std::this_thread::get_id();
  });
  EXPECT_THAT(thread_of.collect().outputs, testing::Each(std::this_thread::get_id()));
  EXPECT_THAT(thread_of.collect({.threads = 4}).outputs, testing::Contains(testing::Ne(std::this_thread::get_id())));
}

TEST(Composer, UsesBuiltInSteps) {
  const auto lines = from(std::vector<std::string>{R"({"n":"1"})", "{", R"({"n":"x"})"});
  const auto [outputs, failures] = lines.steps("- {name: clean, fields: {n: int}}")
                                       .map("n", [](const Json& json) { return json.at("n").as_int(); })
                                       .collect();
  EXPECT_THAT(outputs, ElementsAre(1));
  EXPECT_THAT(brief(failures), ElementsAre("read_json {", R"(clean {"n":"x"})"));
  EXPECT_THAT([&] { return lines.steps("- feilds: {}"); },
              ThrowsMessage<Exception>(HasSubstr("did you mean `fields`?")));
}

RC_GTEST_PROP(Composer, AgreesWithAPlainLoopOnAnyThreads, (const std::vector<std::uint8_t>& bytes)) {
  const auto expand = [](std::uint8_t n) { return std::vector<int>(n % 4, n); };
  const auto check = [](int n) -> Result<std::string> {
    return n % 5 != 0 ? Result<std::string>(std::string(n, 'x')) : invalid("five");
  };
  std::vector<std::string> wanted;
  std::vector<std::int64_t> wanted_positions;
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    for (const int n : expand(bytes[index]))
      check(n) ? wanted.push_back(*check(n)) : wanted_positions.push_back(static_cast<std::int64_t>(index));
  }
  const auto result =
      from(bytes).flat_map("expand", expand).map("check", check).collect({.threads = *rc::gen::inRange(1U, 5U)});
  RC_ASSERT(result.outputs == wanted);
  RC_ASSERT(std::ranges::equal(result.failures, wanted_positions, {}, &Failure::position));
  RC_ASSERT(result.ledger.balances());
}

}  // namespace
}  // namespace bycatch
