#pragma once

#include <bycatch/source.hpp>
#include <bycatch/step.hpp>

namespace bycatch {

/// One chunk's outputs for one sink, in that sink's own form. Workers fill their own in parallel.
class Rows {
 public:
  virtual ~Rows() = default;
  /// Takes one value, and may move from it if `may_move`. After an error, which is that record's, nothing of it stays.
  virtual Result<> add(void* value, const ValueType& type, bool may_move) = 0;
  /// The same, for a sink that wants the record's envelope too. The record lasts until the rows are written. Where the
  /// sink `takes_tombstones`, the value of one is the `Record` itself.
  virtual Result<> add_for(const Record& /*record*/, void* value, const ValueType& type, bool may_move) {
    return add(value, type, may_move);
  }
  /// A quicker way, for values of which none can fail: takes all, moving from those that are owned, or else returns
  /// false.
  virtual bool add_all(std::span<const Item> /*items*/, const ValueType& /*type*/) { return false; }
  virtual void clear() = 0;
};

/// A row that a sink refused, while it wrote the others.
struct Rejection {
  std::size_t row = 0;
  Error error;
  /// The row itself, if it is still at hand. `SinkOf` fills these in.
  const void* value = nullptr;
  const ValueType* type = nullptr;
};

/// Names one commit of one store.
struct EpochId {
  std::string store;
  std::int64_t number = 0;  ///< Rises with each commit of one writer.
  std::string writer{};     ///< Tells apart the copies that share a store.
  bool operator==(const EpochId&) const = default;
};

/// Makes a sink exactly-once: its commit decides whether the whole epoch happened. A pipeline may have one.
class Transaction {
 public:
  virtual ~Transaction() = default;
  /// Called first, with the last epoch of this writer.
  virtual void begin(const EpochId& /*last*/) {}
  /// Commits the rows written since the last commit, and `epoch` with them, atomically.
  virtual void commit(const EpochId& epoch) = 0;
  /// After a crash: whether `commit(epoch)` took effect. It must first make sure that it no longer can.
  virtual bool was_committed(const EpochId& epoch) = 0;
  /// Another writer has lost its partitions, and will commit no more. Whatever it holds open should be ended.
  virtual void fence(const EpochId& /*writer*/) {}
};

/// Where outputs go. Most programs derive from `SinkOf<T>` instead. An exception from any method stops the run, and
/// nothing since the last commit counts as written.
///
/// Thread safety: calls come from various threads, one at a time. Only `make_rows`, `sync` and `committed` may overlap
/// with others.
class Sink {
 public:
  virtual ~Sink() = default;

  /// `state` is from the last committed `seal` or `open`; undo what was written after it, if that is possible.
  /// The result is stored before the first `write`.
  virtual std::string open(const Context& /*context*/, const std::optional<std::string>& /*state*/) { return {}; }
  virtual std::unique_ptr<Rows> make_rows() const = 0;
  /// Called in source order, apart from records that were retried.
  virtual void write(Rows& rows, std::vector<Rejection>& rejections) = 0;
  /// Ends an epoch, and returns the state to store with it. No `write` follows the `last`.
  virtual std::string seal(bool /*last*/) { return {}; }
  /// Makes all that was sealed durable. The next epoch's writes go on meanwhile.
  virtual void sync() {}
  /// The last sealed epoch is now stored. A crash may come first, so `open` must be able to do the same from its state.
  virtual void committed() {}
  /// The run is over, however it ended: let go of files and connections. It may be opened again.
  virtual void close() noexcept {}
  virtual Transaction* transaction() { return nullptr; }
  /// For a sink that waits on the network: a step that sends each value, from all workers at once. What that step
  /// passes counts as written, and never reaches `write`. Left with no `make_worker`, there is none.
  virtual Step sender() const { return {}; }
  /// Then the command prints its summary on standard error.
  virtual bool writes_standard_output() const { return false; }

  /// For `bycatch reset`, on a sink that is not open: an action that removes what earlier runs wrote, if there is any.
  struct Removal {
    std::string what;
    std::function<void()> carry_out;
  };
  virtual std::optional<Removal> plan_removal(const Context& /*context*/, const std::string& /*state*/) { return {}; }
};

}  // namespace bycatch
