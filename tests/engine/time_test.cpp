// Days of backoff, on a clock that never really waits.

#include "config/pipeline_file.hpp"
#include "store/state_folder.hpp"
#include "support/deals.hpp"

namespace bycatch::test {
namespace {

using namespace std::chrono_literals;

class SimulatedClock final : public Clock {
 public:
  Time now() override { return Time(100'000h) + steady() + jump.load(); }
  Duration steady() override { return Duration(elapsed_); }
  void wait(std::condition_variable& /*changed*/, std::unique_lock<std::mutex>& lock, Duration limit) override {
    elapsed_ += limit.count();
    lock.unlock();
    lock.lock();
  }
  std::atomic<Duration> jump{};

 private:
  std::atomic<std::int64_t> elapsed_ = 0;
};

class Backoffs : public DealsTest {
 protected:
  Backoffs() { write("in.jsonl", "{\"id\":1}\n"); }

  /// The record always fails. `on_attempt` gets the attempt's number.
  Report run_with(SimulatedClock& clock, int attempts, const std::function<void(int)>& on_attempt) {
    struct Failing final : StepWorker {
      explicit Failing(std::function<void(int)> tell) : tell(std::move(tell)) {}
      void process(Batch& batch) override {
        batch.for_each([&](Item& item) {
          tell(batch.attempt_of(item));
          batch.fail(item, retryable("busy").error());
        });
      }
      std::function<void(int)> tell;
    };
    Pipeline pipeline = config::load({path("p.yaml")}, config::Registry::built_in(), files_).pipeline;
    pipeline.chain.steps.push_back(
        {.name = "call", .make_worker = [&] { return std::make_unique<Failing>(on_attempt); }});
    pipeline.chain.retry.attempts = attempts;
    pipeline.threads = 1;
    StateFolder folder(files_, path(".bycatch/deals"));
    folder.lock();
    const auto store = folder.open_to_write("deals", clock);
    Controls controls(&drain_);
    return run_pipeline(pipeline,
                        {.store = *store, .clock = clock, .context = {&files_, folder.path()}, .controls = &controls});
  }

  FileSystem files_;
  std::atomic<bool> drain_ = false;
};

TEST_F(Backoffs, StayWithinTheirCapWhileTheClockJumps) {
  SimulatedClock clock;
  std::vector<Duration> times;
  const Report report = run_with(clock, 200, [&](int attempt) {
    times.push_back(clock.steady());
    clock.jump = attempt % 2 == 0 ? Duration(10'000h) : Duration(-10'000h);
  });
  EXPECT_EQ(report.ledger.dead, 1);
  ASSERT_EQ(times.size(), 200);
  for (std::size_t failures = 1; failures < times.size(); ++failures) {
    const Duration full = failures > 6 ? 60s : 1s * (1 << (failures - 1));
    EXPECT_THAT((times[failures] - times[failures - 1]).count(),
                testing::AllOf(testing::Ge(full.count() / 2), testing::Le(full.count())));
  }
}

TEST_F(Backoffs, OutlastARestartWithTheClockSetBack) {
  SimulatedClock before;
  EXPECT_EQ(run_with(before, 3, [&](int attempt) { drain_ = attempt == 2; }).ledger.pending, 1);
  drain_ = false;
  SimulatedClock after;
  after.jump = -24h;
  std::vector<int> attempts;
  EXPECT_EQ(run_with(after, 3, [&](int attempt) { attempts.push_back(attempt); }).ledger.dead, 1);
  EXPECT_THAT(attempts, ElementsAre(3));
  EXPECT_LE(after.steady(), 60s);
  EXPECT_EQ(member(letters().at(0), "first_seen_at"), "1981-05-29T16:00:00.000000Z");
}

}  // namespace
}  // namespace bycatch::test
