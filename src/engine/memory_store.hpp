#pragma once

#include "engine/store.hpp"

#include <array>
#include <set>

namespace bycatch {

/// A store that lasts for one run.
class MemoryStore final : public Store {
 public:
  /// `keep` is given each dead letter.
  explicit MemoryStore(std::function<void(detail::Failed&&)> keep) : keep_(std::move(keep)) {}

  Snapshot load() override { return {}; }
  void commit(Epoch& epoch) override;
  // There is no recovery and no other process, so nothing needs to be kept for them.
  void prepare(const Epoch& /*epoch*/) override {}
  std::optional<Epoch> prepared() override { return std::nullopt; }
  void abandon_prepared() override {}
  void begin_run(Time /*latest*/, bool /*keeps_order*/) override {}
  bool changed_outside() override { return false; }
  void for_each_ordered(const std::function<void(std::int64_t, std::int64_t, Time)>& /*take*/) override {}

  std::optional<Time> next_due(Lane lane) override;
  void take_due(Lane lane, Time now, Chunk& chunk) override;
  void take_ordered(std::int64_t key, Chunk& chunk) override;
  std::vector<std::int64_t> held_keys() override { return {held_keys_.begin(), held_keys_.end()}; }

 private:
  std::function<void(detail::Failed&&)> keep_;
  std::array<std::multimap<Time, detail::Failed>, 3> lanes_;
  std::map<std::tuple<std::int64_t, std::int64_t, std::string>, detail::Failed> ordered_;  ///< By key, turn and path.
  std::set<std::int64_t> held_keys_;
};

}  // namespace bycatch
