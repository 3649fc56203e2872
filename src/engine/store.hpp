#pragma once

#include <bycatch/detail/failed.hpp>
#include <bycatch/ledger.hpp>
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
  RunState state = RunState::running;
  Ledger this_run;
  Checkpoints checkpoints;
  std::map<std::string, Ledger> ledgers;  ///< What each partition's ledger gains.
  std::map<std::string, std::string> sink_states;
  std::vector<Retried> retried;
  std::vector<std::vector<detail::Failed>> failures;  ///< In source order, a list for each chunk.
};

/// What the last commit left.
struct Snapshot {
  EpochId epoch;
  Ledger ledger;
  Checkpoints checkpoints;
  std::map<std::string, std::string> sink_states;
};

/// Keeps a pipeline's progress, pending retries and dead letters. Each write is atomic, and durable when it returns.
/// The engine calls it from one thread at a time. Errors are thrown.
class Store {
 public:
  virtual ~Store() = default;

  virtual Snapshot load() = 0;
  /// May move from the epoch's failures.
  virtual void commit(Epoch& epoch) = 0;

  /// Keeps an epoch aside, unseen, while a transactional sink decides it. `commit` then confirms it.
  virtual void prepare(const Epoch& epoch) = 0;
  /// The epoch that a crash left undecided.
  virtual std::optional<Epoch> prepared() = 0;
  virtual void abandon_prepared() = 0;

  /// When the first pending record that this run has not taken is due.
  virtual std::optional<Time> next_due() = 0;
  /// Fills the chunk with due records of one stream. They stay stored until an epoch lists them as retried.
  virtual void take_due(Time now, Chunk& chunk) = 0;
};

/// For stores: adds a pending record to a chunk, unless the chunk is full or belongs to another stream.
bool add_pending(Chunk& chunk, detail::Failed&& pending);

}  // namespace bycatch
