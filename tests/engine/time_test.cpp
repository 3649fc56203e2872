// Days of backoff, on a clock that never really waits.

#include "config/pipeline_file.hpp"
#include "engine/governor.hpp"
#include "engine/memory_store.hpp"
#include "store/state_folder.hpp"
#include "support/deals.hpp"

#include <bycatch/typed_sink.hpp>

#include <set>

namespace bycatch::test {
namespace {

using namespace std::chrono_literals;

class SimulatedClock final : public Clock {
 public:
  Time now() override { return Time(100'000h) + steady() + jump.load(); }
  Duration steady() override { return Duration(elapsed_); }
  void wait(std::condition_variable& /*changed*/, std::unique_lock<std::mutex>& lock, Duration limit) override {
    pass(limit);
    lock.unlock();
    lock.lock();
  }
  void pass(Duration time) { elapsed_ += time.count(); }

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
      Failing(std::function<void(int)> tell, const Error& error) : tell(std::move(tell)), error(error) {}
      void process(Batch& batch) override {
        batch.for_each([&](Item& item) {
          tell(batch.attempt_of(item));
          batch.fail(item, Error(error));
        });
      }
      std::function<void(int)> tell;
      const Error& error;
    };
    Pipeline pipeline = loaded();
    pipeline.chain.steps.push_back(
        {.name = "call", .make_worker = [&] { return std::make_unique<Failing>(on_attempt, error_); }});
    pipeline.chain.retry.attempts = attempts;
    return run_on_clock(clock, pipeline);
  }

  Pipeline loaded() {
    return config::load({path("p.yaml"), {"threads=1"}}, config::Registry::built_in(), files_).pipeline;
  }

  Report run_on_clock(SimulatedClock& clock, const Pipeline& pipeline) {
    StateFolder folder(files_, path(".bycatch/deals"));
    folder.lock();
    const auto store = folder.open_to_write("deals", clock);
    Controls controls(&drain_);
    return run_pipeline(pipeline,
                        {.store = *store, .clock = clock, .context = {&files_, folder.path()}, .controls = &controls});
  }

  FileSystem files_;
  Error error_ = retryable("busy").error();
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

TEST_F(Backoffs, AServiceGetsTheWaitThatItAsksForUpToACap) {
  const std::vector<Duration> asked = {0s, 30s, 60s, 61s, 24h, 0s};
  SimulatedClock clock;
  std::vector<Duration> waits;
  Duration last{};
  run_with(clock, 6, [&](int attempt) {
    if (attempt > 1) waits.push_back(clock.steady() - last);
    last = clock.steady();
    error_.retry_after = asked.at(attempt - 1);
  });
  EXPECT_THAT(waits, ElementsAre(testing::AllOf(testing::Ge(500ms), testing::Le(1s)), 30s, 60s, 60s, 60s));
}

TEST_F(Backoffs, ASinkThatIsDownForFiveSecondsKillsNothing) {
  struct Unsteady final : SinkOf<std::string> {
    Unsteady(Clock& clock, Category category) : clock(clock), category(category) {}
    void write_values(std::vector<std::string>& values, std::vector<Rejection>& rejections) override {
      if (!up_at && lines.size() >= 100) up_at = clock.steady() + 5s;
      const bool is_down = up_at && clock.steady() < *up_at;
      for (std::size_t row = 0; row < values.size(); ++row)
        is_down ? rejections.push_back({row, {category, "down"}}) : void(lines.insert(values[row]));
    }
    Clock& clock;
    Category category;
    std::optional<Duration> up_at;
    std::multiset<std::string> lines;
  };
  struct Copying final : StepWorker {
    void process(Batch& batch) override {
      batch.for_each([&](Item& item) { batch.replace(item, batch.make<std::string>(batch.record_of(item).bytes)); });
    }
  };
  std::multiset<std::string> lines;
  std::string input;
  for (int id = 0; id < 2000; ++id) input += *lines.insert(fmt::format(R"({{"id":{}}})", id)) + "\n";
  write("in.jsonl", input);
  for (const Category category : {Category::outage, Category::retryable}) {
    files_.remove(path(".bycatch"));
    SimulatedClock clock;
    const auto sink = std::make_shared<Unsteady>(clock, category);
    Pipeline pipeline = loaded();
    pipeline.chain.steps = {{"decode", &detail::value_type<std::string>, [] { return std::make_unique<Copying>(); }}};
    pipeline.sinks = {sink};
    EXPECT_EQ(run_on_clock(clock, pipeline).ledger, (Ledger{.read = 2000, .written = 2000}));
    EXPECT_TRUE(sink->lines == lines);
    EXPECT_GE(clock.steady(), 5s);
  }
}

TEST_F(Backoffs, ADrainGivesUpOnBlockedCallsAfterTenSeconds) {
  SimulatedClock clock;
  const Pipeline pipeline = loaded();
  MemoryStore store([](detail::Failed&&) {});
  Controls controls;
  const Context context;
  const Surroundings surroundings{.store = store, .clock = clock, .context = context, .controls = &controls};
  Crew crew{{pipeline.chain, clock, false}};
  Governor governor(pipeline, surroundings, crew);
  const auto patience_after = [&](Duration time) {
    clock.pass(time);
    governor.review();
    return crew.patience.load();
  };
  controls.stop(Controls::Stop::drain);
  EXPECT_EQ(patience_after(0s), Batch::Patience::send_no_more);
  EXPECT_EQ(patience_after(9999ms), Batch::Patience::send_no_more);
  EXPECT_EQ(patience_after(1ms), Batch::Patience::none);
}

}  // namespace
}  // namespace bycatch::test
