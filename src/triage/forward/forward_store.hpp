#pragma once

#include "engine/memory_store.hpp"
#include "store/sql/forward_rows.hpp"
#include "triage/forward/copies.hpp"

namespace bycatch::triage {

/// The store of the run that feeds one target. Of a copy that must be sent again it keeps only the id, since the letter
/// is stored already. A copy that the target refuses is sent once more, in brief.
class ForwardStore final : public Store {
 public:
  ForwardStore(Desk& desk, const ForwardTarget& target);

  bool owes_copies() const { return !state_.committed.retried.empty(); }

  Snapshot load() override;
  void commit(Epoch& epoch) override;
  void prepare(const Epoch& epoch) override;
  std::optional<Epoch> prepared() override { return state_.prepared; }
  void abandon_prepared() override;

  void begin_run(Time latest, bool keeps_order) override;
  bool changed_outside() override { return false; }
  std::optional<Time> next_due(Lane lane) override { return waiting_.next_due(lane); }
  void take_due(Lane lane, Time now, Chunk& chunk) override { waiting_.take_due(lane, now, chunk); }
  // Copies keep no order by key.
  void for_each_ordered(const std::function<void(std::int64_t, std::int64_t, Time)>& /*take*/) override {}
  void take_ordered(std::int64_t /*key*/, Chunk& /*chunk*/) override {}
  std::vector<std::int64_t> held_keys() override { return {}; }

 private:
  Epoch state_after(const Epoch& epoch) const;
  void queue_again(std::int64_t position);
  void queue(detail::Failed copy);

  Desk& desk_;
  const ForwardTarget& target_;
  sql::ForwardState state_;
  MemoryStore waiting_{nullptr};
};

}  // namespace bycatch::triage
