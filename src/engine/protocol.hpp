#pragma once

#include "engine/engine.hpp"

namespace bycatch {

/// The order of durable writes, which is what makes a crash at any point safe. It knows nothing of threads, except
/// that it lets one at a time use the store.
class Protocol {
 public:
  Protocol(const Pipeline& pipeline, const Surroundings& surroundings);

  /// Settles an epoch that a crash left prepared, opens the source and the sinks, and returns what is then stored.
  Snapshot recover();
  /// Ends the epoch in each sink. No write may be under way.
  void seal(Epoch& epoch);
  /// Makes a sealed epoch durable. Only then may the source be acknowledged.
  void commit(Epoch& epoch);
  /// Whether the next epoch's writes must wait for `commit`, since they would join its transaction.
  bool commit_blocks_writes() const { return transaction_ != nullptr; }

  /// Calls `use(store)` under the store's lock.
  template <class Use>
  void with_store(Use use) {
    const std::scoped_lock lock(store_mutex_);
    use(store_);
  }

 private:
  void settle(Epoch& epoch);

  const Pipeline& pipeline_;
  const Surroundings& around_;
  Store& store_;
  std::mutex store_mutex_;
  Transaction* transaction_ = nullptr;
  EpochId last_;
};

}  // namespace bycatch
