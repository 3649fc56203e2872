#pragma once

#include "core/clock.hpp"
#include "engine/engine.hpp"
#include "store/letter.hpp"
#include "store/sqlite/replay_lane.hpp"

#include <array>
#include <utility>

namespace bycatch::sqlite {

class FailureWriter;

/// What a store says of its pipeline, all as of one commit.
struct Status {
  std::string name;
  RunState state = RunState::running;  ///< `running` also after a crash.
  Ledger ledger;
  Ledger this_run;
  std::vector<Report::Group> groups;  ///< Of the open letters, largest first.
};

/// The default store: one SQLite file, synced at every commit. Others may read it while a run writes.
class SqliteStore final : public Store {
 public:
  /// The file must exist. If it is empty, it becomes the store of this pipeline.
  static std::unique_ptr<SqliteStore> open_to_write(const std::string& path, std::string_view name, Clock& clock);
  /// Null if the file is still empty.
  static std::unique_ptr<SqliteStore> open_to_read(const std::string& path);

  Snapshot load() override;
  void commit(Epoch& epoch) override;
  void prepare(const Epoch& epoch) override;
  std::optional<Epoch> prepared() override;
  void abandon_prepared() override;
  // In pending.cpp.
  void begin_run(Time latest, bool keeps_order) override;
  bool changed_outside() override;
  std::optional<Time> next_due(Lane lane) override;
  void take_due(Lane lane, Time now, Chunk& chunk) override;
  void for_each_ordered(const std::function<void(std::int64_t, std::int64_t, Time)>& take) override;
  void take_ordered(std::int64_t key, Chunk& chunk) override;
  std::vector<std::int64_t> held_keys() override;

  /// Throws if the store is that of another pipeline.
  void check_owner(std::string_view name);
  Status status(std::int64_t max_groups);
  /// In the order of their ids.
  void for_each_letter(const Selection& filter, const std::function<void(const Letter&)>& take);
  /// Makes open letters pending, so that the next run replays them. Those over `max_bytes` stay. Returns how many
  /// moved.
  std::int64_t requeue(const Selection& filter, std::size_t max_bytes);

 private:
  explicit SqliteStore(const std::string& path);

  void store_failures(const Epoch& epoch, FailureWriter& writer);
  void clear_prepared(FailureWriter& writer);
  /// Never before what was taken already, where this run would not look again.
  Time takeable(Lane lane, Time due_at) const { return std::max(due_at, taken_[std::to_underlying(lane)].first); }

  Database database_;
  ReplayLane replay_lane_{database_};
  Clock* clock_ = nullptr;
  /// By lane: the due time and the id of the last record that this run took.
  std::array<std::pair<Time, std::int64_t>, 4> taken_{};
  std::optional<std::int64_t> data_version_;
};

}  // namespace bycatch::sqlite
