#include "runner/runner.hpp"

#include <gmock/gmock.h>

namespace bycatch {
namespace {

class Positions final : public Rows {
 public:
  Result<> add(void* value, const ValueType& /*type*/, bool /*may_move*/) override {
    seen.push_back(static_cast<const Record*>(value)->position);
    return {};
  }
  void clear() override { seen.clear(); }
  std::vector<std::int64_t> seen;
};

/// Answers its items last first, one at each poll, as a step that waits on the network might.
class Waiting final : public StepWorker {
 public:
  explicit Waiting(std::size_t forgets) : forgets_(forgets) {}
  void process(Batch& batch) override {
    batch.for_each([&](Item& item) { submitted_.push_back(&item); });
  }
  bool poll(Batch& batch) override {
    Item& item = *submitted_.back();
    submitted_.pop_back();
    batch.record_of(item).bytes == "bad" ? batch.fail(item, {.message = "refused"}) : batch.pass(item);
    return submitted_.size() > forgets_;
  }

 private:
  std::size_t forgets_;
  std::vector<Item*> submitted_;
};

Outcome run_waiting(std::size_t forgets) {
  const Chain chain{.steps = {{.name = "call", .make_worker = [=] { return std::make_unique<Waiting>(forgets); }}}};
  Chunk chunk;
  for (const char* bytes : {"ok", "bad", "ok", "bad", "ok"}) chunk.add(bytes, std::ssize(chunk.records()));
  Clock clock;
  Runner runner(chain, clock);
  Outcome outcome;
  outcome.outputs.push_back({std::make_unique<Positions>()});
  runner.open();
  runner.run(chunk, outcome);
  return outcome;
}

TEST(Runner, VerdictsInAnyOrderKeepSourceOrder) {
  const Outcome outcome = run_waiting(0);
  EXPECT_THAT(static_cast<Positions&>(*outcome.outputs[0].rows).seen, testing::ElementsAre(0, 2, 4));
  EXPECT_EQ(outcome.ledger, (Ledger{.read = 5, .written = 3, .dead = 2}));
  EXPECT_EQ(outcome.failures.at(0).position, 1);
}

TEST(Runner, ARecordWithNoVerdictStopsTheRun) {
  EXPECT_THAT([] { run_waiting(1); }, testing::ThrowsMessage<Exception>(testing::HasSubstr("no verdict")));
}

TEST(Causes, MessagesAreGroupedWithoutTheirValues) {
  EXPECT_EQ(mask_values(R"(can't read "a \" b" of 'x' at -1.5, id D-17, for ann@a.example.)"),
            "can't read ? of ? at ?, id ?, for ?.");
  Causes causes;
  const std::string group = causes.find("step", {.type = "t", .message = "line 1 is bad"})->group;
  EXPECT_EQ(causes.find("step", {.type = "t", .message = "line 22 is bad"})->group, group);
  EXPECT_NE(causes.find("other", {.type = "t", .message = "line 1 is bad"})->group, group);
}

}  // namespace
}  // namespace bycatch
