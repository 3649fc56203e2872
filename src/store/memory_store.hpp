#pragma once

#include "engine/store.hpp"

namespace bycatch {

/// A store that lasts for one run.
class MemoryStore final : public Store {
 public:
  /// `keep` is given each dead letter.
  explicit MemoryStore(std::function<void(detail::Failed&&)> keep) : keep_(std::move(keep)) {}

  Snapshot load() override { return {}; }
  void commit(Epoch& epoch) override;
  // There is no recovery, so nothing needs to be kept for it.
  void prepare(const Epoch& /*epoch*/) override {}
  std::optional<Epoch> prepared() override { return std::nullopt; }
  void abandon_prepared() override {}
  std::optional<Time> next_due() override;
  void take_due(Time now, Chunk& chunk) override;

 private:
  std::function<void(detail::Failed&&)> keep_;
  std::multimap<Time, detail::Failed> pending_;
};

}  // namespace bycatch
