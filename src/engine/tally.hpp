#pragma once

#include "engine/engine.hpp"
#include "runner/runner.hpp"

namespace bycatch {

/// A chunk on its way from the source to the sinks. Jobs are reused, and their buffers with them.
struct Job {
  Chunk chunk;
  Outcome outcome;
  Errand errand;
  std::optional<Lane> lane;    ///< Empty for new records.
  std::uint64_t sequence = 0;  ///< Among the jobs of new records, which are written in this order.
  Duration taken_at{};
  Duration working_time{};

  static std::unique_ptr<Job> with_rows_for(const Pipeline& pipeline);
};

/// Writes a job's rows. Those that a sink refuses become failures in the job's outcome.
void write_job(Job& job, const Pipeline& pipeline, Blame& blame, Circuits& circuits);

/// The epoch that is being filled.
struct OpenEpoch {
  Epoch epoch;
  std::vector<std::int64_t> counters;
  std::vector<std::int64_t> entered;
  std::vector<Suspect> suspects;                          ///< Those that got their last verdict.
  std::size_t failure_bytes = 0;                          ///< About how much memory its failures take.
  std::vector<std::pair<Duration, std::int64_t>> intake;  ///< When each job was taken, and its count of records.
  bool has_work = false;
  bool has_pending = false;
  bool has_replays = false;
  bool has_suspects = false;

  /// Takes the failures out of a job that was written.
  void add(Job& job);
  /// Whether more work may come of its commit.
  bool leads_on() const { return has_pending || has_replays; }
};

/// The part of a report that an epoch adds once it is committed.
Report summarize(const OpenEpoch& open, const Chain& chain);
void add_counters(const std::vector<std::int64_t>& part, std::vector<std::int64_t>& total);

}  // namespace bycatch
