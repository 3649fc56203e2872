#pragma once

#include "core/clock.hpp"
#include "engine/store.hpp"
#include "runner/chain.hpp"

#include <atomic>

namespace bycatch {

/// A source, steps and sinks, ready to run.
struct Pipeline {
  std::string name;
  /// Null for a replay, which runs only what is pending.
  std::shared_ptr<Source> source;
  Chain chain;
  std::vector<std::shared_ptr<Sink>> sinks;  ///< One for each of `chain.outputs`.
  Thresholds thresholds{};
  bool pause_was_asked_for = false;  ///< Only then does an endless source pause.
  Limits limits{};
  unsigned threads = 0;  ///< 0: one for each core that this process may use.
};

/// Whether it can also name a folder.
bool is_pipeline_name(std::string_view name);

/// What a run has committed so far.
struct Report {
  struct Group {
    std::shared_ptr<const detail::Cause> cause;
    std::int64_t count = 0;
  };

  RunState state = RunState::running;
  std::optional<Error> error;  ///< Why it failed or paused.
  Ledger ledger;
  Ledger this_run;
  std::map<std::string, Group> groups;  ///< This run's dead letters, by fingerprint. At most a thousand.
  std::map<std::string, std::int64_t> dead_by_step;
  std::vector<std::int64_t> counters;  ///< Those of all steps, in order.
};

struct RunProgress {
  Ledger this_run;  ///< Committed or not.
  Source::Progress source;
};

/// What the engine reaches the world through.
struct Surroundings {
  Store& store;
  Clock& clock;
  Context context{};
  /// Once true, the run stops reading, commits what it holds and ends. A signal handler may set it.
  const std::atomic<bool>* drain = nullptr;
  /// Called a few times a second, from another thread.
  std::function<void(const RunProgress&)> on_progress{};
  /// Called with each epoch once it is durable, from another thread.
  std::function<void(const Epoch&)> on_committed{};
  /// May use the store: called after recovery, before any record is taken.
  std::function<void()> before_start{};
  bool acknowledges = true;
  Duration commit_interval = std::chrono::seconds(1);
};

/// Runs the pipeline until its source ends, it is drained or paused, or a fatal error occurs. The calling thread is
/// one of the workers. It reports errors, and throws none.
Report run_pipeline(const Pipeline& pipeline, const Surroundings& surroundings);

}  // namespace bycatch
