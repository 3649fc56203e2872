#pragma once

#include "store/sql/replays.hpp"
#include "triage/dry_replay.hpp"

namespace bycatch::triage {

/// The `Error::type` of a refusal to replay through a running copy whose steps are not the file's.
inline constexpr const char* stale_steps = "stale_steps";

struct ReplayOptions {
  double rate = 0;  ///< Letters a second; 0 for no limit.
  /// The filter's `since` as it was given. A span means another time whenever it is given, but the same replay.
  std::string since_text{};
  /// Builds the pipeline, or throws. Called only if no copy of it runs.
  std::function<Pipeline()> load{};
  /// Whether a running copy with this configuration hash may do the work. Left empty, any may.
  std::function<bool(const std::string& config_hash)> is_current{};
  /// If this process does the work: whether in a forked child, so that a crash is blamed on its record. No other
  /// thread or connection to the store may then exist.
  bool supervise = false;
  // A signal handler may set these. What is left of the replay stays queued.
  std::atomic<bool>* drain = nullptr;
  const std::atomic<bool>* cancel = nullptr;
  /// Called several times a second, perhaps in that child.
  std::function<void(const sql::ReplayProgress&)> on_progress = [](const sql::ReplayProgress&) {};
};

struct Replayed {
  enum class End : std::uint8_t { finished, stopped, paused, failed };

  End end = End::finished;
  std::optional<Error> error;  ///< Why it paused or failed.
  bool was_resumed = false;
  sql::ReplayProgress letters;         ///< Of the whole replay, also if it was resumed.
  std::int64_t failed = 0;             ///< They are dead letters again.
  std::vector<FailureCount> failures;  ///< Commonest first.
  /// If this process did the work: the other pending records that it left to the next run.
  std::int64_t other_pending = 0;
};

/// Runs the letters through the pipeline once, and waits until each has a verdict. A running copy does the work, and
/// otherwise this process. If a replay with the same filter is unfinished, it finishes that one and adds nothing.
Replayed replay(Desk& desk, const Filter& filter, const ReplayOptions& options);

struct Cancelled {
  std::int64_t given_back = 0;  ///< They are dead letters again.
  std::int64_t under_way = 0;   ///< They have run and wait for a retry or a commit, so they go on.
};
/// Cancels every unfinished replay, whether or not the pipeline runs.
Cancelled cancel_replays(Desk& desk);

/// The sum over all replays that are unfinished.
sql::ReplayProgress unfinished_letters(sql::Database& database);
/// How many letters fit the filter, but are being replayed.
std::int64_t count_replaying(Desk& desk, Filter filter);

/// The configuration hash of the copy that runs, if one does.
std::optional<std::string> running_config(Desk& desk);

}  // namespace bycatch::triage
