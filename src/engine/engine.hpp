#pragma once

#include "core/clock.hpp"
#include "engine/controls.hpp"
#include "engine/store.hpp"
#include "runner/sentry.hpp"

namespace bycatch {

/// Works beside a durable run, on threads of its own, and never holds it up: it forwards dead letters, say.
class Companion {
 public:
  /// All of it outlives the companion. It reads the store in `context.state_dir` through a connection of its own.
  struct Site {
    std::string pipeline_name;
    const Context& context;
    const Controls& controls;
    bool has_source = true;  ///< False for a replay with no run going on.
    bool leads = true;       ///< False for all but one of the copies that share a store.
                             /// The run has failed already, and `finish` follows at once.
    bool is_for_failure = false;
  };
  /// Called before the first record is read. It gives null if there is nothing to do, and what it throws stops the run.
  using Start = std::function<std::unique_ptr<Companion>(const Site&)>;

  virtual ~Companion() = default;
  /// After the last commit. It may take a few seconds to deliver what it holds. Not called if an update replaces it.
  virtual void finish(const Report& report) = 0;
};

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
  unsigned threads = 0;  ///< 0: one for each core that this process may use, or more if steps wait on the network.
  std::vector<Companion::Start> companions{};
  // Of a pipeline file: all of it, and the part that an update must leave as it is.
  std::string config_hash{};
  std::string source_hash{};

  Thresholds thresholds_in_force() const;
  /// Whether the source has more to come, and keeps it while the run waits.
  bool pauses_in_place() const;
};

/// Whether it can also name a folder.
bool is_pipeline_name(std::string_view name);

/// What the engine reaches the world through.
struct Surroundings {
  Store& store;
  Clock& clock;
  /// The source and the sinks keep its address.
  const Context& context;
  Controls* controls = nullptr;
  Sentry* sentry = nullptr;
  /// Called a few times a second, from another thread.
  std::function<void(const RunProgress&)> on_progress{};
  /// Called with each epoch once it is durable, from another thread.
  std::function<void(const Epoch&)> on_committed{};
  /// Called after that, with the report so far.
  std::function<void(const Report&)> on_report{};
  /// May use the store: called after recovery, before any record is taken.
  std::function<void()> before_start{};
  /// After a restart or an update: the report of the run that this continues.
  std::optional<Report> so_far{};
  const Assignment* assignment = nullptr;  ///< For a source that has a membership.
  bool source_is_open = false;
  bool acknowledges = true;
  Duration commit_interval = std::chrono::seconds(1);
};

/// Runs the pipeline until its source ends, it is stopped, or a fatal error occurs. The calling thread is one of the
/// workers. It reports errors, and throws none.
Report run_pipeline(const Pipeline& pipeline, const Surroundings& surroundings);

}  // namespace bycatch
