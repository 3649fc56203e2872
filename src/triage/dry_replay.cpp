#include "triage/dry_replay.hpp"

#include "runner/dry_run.hpp"
#include "store/sql/replays.hpp"

#include <algorithm>

namespace bycatch::triage {
namespace {

constexpr const char* unchecked_type = "not checked";
constexpr std::size_t chunk_records = 4096;

/// Stands in for a step that must not run. The step stays in the chain, where the path of a child may name it.
class Barrier final : public StepWorker {
 public:
  void process(Batch& batch) override {
    batch.for_each([&](Item& item) { batch.fail(item, {.type = unchecked_type, .pattern = unchecked_type}); });
  }
};

/// A server, which may refuse what the steps let through.
bool is_remote(const Pipeline& pipeline, std::size_t output) {
  return pipeline.chain.outputs[output].make_worker || pipeline.sinks[output]->transaction() != nullptr;
}

Chain harmless_chain(const Pipeline& pipeline, std::vector<std::string>& unchecked) {
  Chain chain = pipeline.chain;
  for (Step& step :
       std::ranges::subrange(std::ranges::find_if(chain.steps, &Step::reaches_outside), chain.steps.end())) {
    unchecked.push_back(step.name);
    step.make_worker = [] { return std::make_unique<Barrier>(); };
    step.errors.clear();
  }
  for (std::size_t output = 0; output < chain.outputs.size(); ++output) {
    if (is_remote(pipeline, output)) unchecked.push_back(chain.outputs[output].name);
  }
  return chain;
}

/// Gives each letter one verdict: that of its first failure, if it has any.
class Verdicts {
 public:
  Verdicts(Desk& desk, const Pipeline& pipeline) : desk_(desk), pipeline_(pipeline) {}

  void add(const Chunk& chunk, const Outcome& outcome) {
    for (const detail::Failed& failed : outcome.failures) {
      const std::int64_t id = failed.rare().letter_id;
      if (failed.cause->type == unchecked_type) {
        insert(unchecked_, id);
      } else if ((bits_in(failed_, block_of(id)) & bit_of(id)) == 0) {
        insert(failed_, id);
        count_failure(id, failed);
      }
    }
    for (std::size_t output = 0; output < pipeline_.sinks.size(); ++output) {
      if (!is_remote(pipeline_, output)) continue;
      for (const Outcome::RowOrigin& origin : outcome.outputs[output].origins)
        insert(unchecked_, chunk.records()[origin.record].extras->earlier->rare().letter_id);
    }
  }

  void sum_up(DryReplay& result) {
    result.would_fail = count_of(failed_);
    result.would_fix = result.selected - result.would_fail;
    for (const auto& [block, bits] : unchecked_) result.unchecked += count_of(bits & ~bits_in(failed_, block));
    for (auto& [name, failure] : groups_) result.failures.push_back(std::move(failure));
    std::ranges::stable_sort(result.failures, std::greater(), &FailureCount::count);
  }

 private:
  void count_failure(std::int64_t id, const detail::Failed& failed) {
    FailureCount& group = groups_[failed.cause->group];
    if (group.count++ > 0) return;
    Letter example{id, failed};
    desk_.redactor().mask(example);
    group.cause = example.failed.cause;
    group.example_id = id;
    group.example_message = example.failed.message;
  }

  Desk& desk_;
  const Pipeline& pipeline_;
  LetterSet failed_;
  LetterSet unchecked_;
  std::map<std::string, FailureCount> groups_;
};

}  // namespace

DryReplay dry_replay(Desk& desk, const Filter& filter, const Pipeline& pipeline) {
  DryReplay result;
  LetterSet letters = desk.select(filter, Desk::Letters::at_rest);
  result.too_large = sql::drop_too_large(desk.database(), letters, pipeline.limits.record_bytes);
  result.selected = count_of(letters);

  const Chain chain = harmless_chain(pipeline, result.unchecked_steps);
  Clock clock;
  DryRun runner(chain, clock, [](std::size_t, const void*, const ValueType&) {});
  Verdicts verdicts(desk, pipeline);
  Chunk chunk;
  const auto run_chunk = [&] {
    verdicts.add(chunk, runner.run(chunk));
    chunk.reset(chunk_records);
  };
  sql::FailureReader reader(desk.database());
  for (const auto& [block, bits] : letters) {
    sql::read_for_replay(desk.database(), reader, block, bits, [&](detail::Failed&& pending) {
      if (chunk.full() || chunk.stream() != pending.stream) run_chunk();
      return add_pending(chunk, std::move(pending));
    });
  }
  run_chunk();
  runner.close();
  verdicts.sum_up(result);
  return result;
}

}  // namespace bycatch::triage
