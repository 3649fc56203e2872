#pragma once

#include "engine/engine.hpp"
#include "runner/blame.hpp"

namespace bycatch {

/// A chunk on its way from the source to the sinks. Jobs are reused, and their buffers with them.
struct Job {
  Chunk chunk;
  Outcome outcome;
  std::uint64_t sequence = 0;
  Duration working_time{};
};

/// Writes a job's rows. Those that a sink refuses become failures in the job's outcome.
void write_job(Job& job, const Pipeline& pipeline, Blame& blame, Time now);

/// The epoch that is being filled.
struct OpenEpoch {
  Epoch epoch;
  std::vector<std::int64_t> counters;
  std::size_t failure_bytes = 0;  ///< About how much memory its failures take.
  bool has_work = false;

  /// Takes the failures out of a job that was written.
  void add(Job& job);
};

/// The part of a report that an epoch adds once it is committed.
Report summarize(const OpenEpoch& open);
void add_to_report(const Report& part, Report& report);

}  // namespace bycatch
