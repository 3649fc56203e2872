#pragma once

#include "engine/tally.hpp"
#include "runner/dry_run.hpp"

#include <deque>
#include <set>
#include <unordered_map>
#include <unordered_set>

namespace bycatch {

/// Keeps the records of a key in order. A chunk runs in waves that hold each key at most once. When a record has to
/// wait, the later ones of its key join it in a line of pending records. For one thread.
///
/// An `epoch` here counts this run's commits: work that is done in epoch N is in the store once N + 1 are committed.
class Sequencer {
 public:
  /// Takes the job through the steps and into the sinks.
  using RunWave = std::function<void(Job& wave)>;

  /// `wave` has rows for each sink.
  Sequencer(const Chain& chain, Clock& clock, std::unique_ptr<Job> wave, Store& store);

  /// No commit can come between waves, so the records that are left after `limit` join their lines. Returns how many
  /// ran.
  std::size_t run(Job& job, std::uint64_t epoch, Duration limit, const RunWave& run_wave);

  /// Lets lines go on whose changes are now in the store.
  void note_committed(std::uint64_t epochs);
  /// Dead letters may have been resolved.
  void reload_holds(Store& store);
  std::optional<Time> next_due() const;
  void take_due(Store& store, Time now, Chunk& chunk);

 private:
  struct Line {
    std::int64_t length = 0;  ///< Records in it, apart from those that are being run.
    Time due{};
    bool is_parked = false;  ///< Behind a dead letter, and so in neither `schedule_` nor `uncommitted_`.
  };
  using Turns = std::vector<Outcome::Turn>;

  Turns turns_of(const Chunk& chunk);
  std::vector<std::vector<std::uint32_t>> waves_of(const Turns& turns) const;
  bool must_wait(std::int64_t key, const Record& record, bool is_late) const;
  void put_in_line(Job& job, std::uint32_t index);
  void note_failure(detail::Failed& failed, std::uint64_t epoch);

  const Chain& chain_;
  Clock& clock_;
  const bool holds_;
  Chain key_chain_;
  std::vector<std::int64_t> keys_;
  DryRun key_reader_;
  Blame blame_;
  std::unique_ptr<Job> wave_;

  std::int64_t next_turn_ = 1;
  std::uint64_t committed_ = 0;
  std::unordered_map<std::int64_t, Line> lines_;
  std::set<std::pair<Time, std::int64_t>> schedule_;
  std::deque<std::pair<std::uint64_t, std::int64_t>> uncommitted_;  ///< Epoch and key.
  std::unordered_map<std::int64_t, std::uint64_t> held_;  ///< By key: how many commits put its letter in the store.
  // Of the job that is being run.
  std::unordered_set<std::int64_t> taken_;
  std::unordered_set<std::int64_t> stopped_;
};

}  // namespace bycatch
