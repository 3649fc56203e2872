#pragma once

#include <bycatch/detail/failed.hpp>
#include <bycatch/ledger.hpp>
#include <bycatch/membership.hpp>
#include <bycatch/sink.hpp>

#include <map>

namespace bycatch {

/// All the work between two commits. The store takes it whole or not at all.
struct Epoch {
  /// A pending record that ran again. If it failed again, it is also among `failures`.
  struct Retried {
    std::int64_t pending_id = 0;
    std::int64_t letter_id = 0;
  };

  std::int64_t number = 0;
  std::string writer;  ///< Set by the store, of an epoch that it gives as prepared.
  RunState state = RunState::running;
  Ledger this_run;
  Checkpoints checkpoints;
  std::map<std::string, Ledger> ledgers;  ///< What each partition's ledger gains.
  std::map<std::string, std::string> sink_states;
  std::vector<Retried> retried;
  std::vector<std::vector<detail::Failed>> failures;  ///< In source order, a list for each chunk.
  /// Its source redelivers, so the store leaves out each letter that it has had before.
  bool may_repeat = false;
  std::int64_t repeats = 0;  ///< How many the store left out.

  /// Counts those letters as filtered.
  void recount(Ledger& ledger) const {
    ledger.dead -= repeats;
    ledger.filtered += repeats;
  }
};

/// What the last commit left.
struct Snapshot {
  EpochId epoch;
  Ledger ledger;
  Ledger this_run;
  Checkpoints checkpoints;
  std::map<std::string, std::string> sink_states;
};

/// Pending records wait in lanes, so that the engine can choose which kind goes next.
enum class Lane : std::uint8_t {
  retry,    ///< It has failed an attempt.
  untried,  ///< It was put off with no attempt spent.
  replay,   ///< A dead letter that is to run again. Any process may add these.
  ordered,  ///< It waits in its key's line, and is taken by that key.
};
Lane lane_of(const detail::Failed& pending);

/// Keeps a pipeline's progress, pending retries and dead letters. Each write is atomic, and durable when it returns.
/// The engine calls it from one thread at a time. Errors are thrown.
class Store {
 public:
  virtual ~Store() = default;

  /// Whether copies of the pipeline on other machines can use it too.
  virtual bool is_shared() const { return false; }
  /// Makes this writer the owner of the partitions, or with null, the only writer. From then on a shared store shows it
  /// only their pending records, and fails the writes of any writer that still held one of them, with a setback. It
  /// returns those writers.
  virtual std::vector<std::string> claim(const Assignment* /*assignment*/) { return {}; }
  /// After the last commit, lets go of what was claimed.
  virtual void release() {}

  virtual Snapshot load() = 0;
  /// May move from the epoch's failures.
  virtual void commit(Epoch& epoch) = 0;

  /// Keeps an epoch aside, unseen, while a transactional sink decides it. `commit` then confirms it.
  virtual void prepare(const Epoch& epoch) = 0;
  /// An epoch that this writer, or one that it has displaced, left undecided. `commit` or `abandon_prepared` follows.
  virtual std::optional<Epoch> prepared() = 0;
  virtual void abandon_prepared() = 0;

  /// Makes all pending records takeable again, and none due after `latest`, in case the clock was set back. Without
  /// `keeps_order`, those that wait for a key are let go.
  virtual void begin_run(Time latest, bool keeps_order) = 0;
  /// Whether another process has written to the store since the last call.
  virtual bool changed_outside() = 0;

  /// When the lane's first record that this run has not taken is due.
  virtual std::optional<Time> next_due(Lane lane) = 0;
  /// Fills the chunk with due records of one stream. They stay stored until an epoch lists them as retried.
  virtual void take_due(Lane lane, Time now, Chunk& chunk) = 0;

  /// The ordered lane, by key and then by turn and path.
  virtual void for_each_ordered(const std::function<void(std::int64_t key, std::int64_t turn, Time due)>& take) = 0;
  /// Adds the first records of a key's line to the chunk, as far as they fit.
  virtual void take_ordered(std::int64_t key, Chunk& chunk) = 0;
  /// Those of the open dead letters.
  virtual std::vector<std::int64_t> held_keys() = 0;
};

/// For stores: adds a pending record to a chunk, unless the chunk is full or belongs to another stream.
bool add_pending(Chunk& chunk, detail::Failed&& pending);

}  // namespace bycatch
