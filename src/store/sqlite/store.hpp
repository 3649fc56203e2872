#pragma once

#include "core/clock.hpp"
#include "engine/engine.hpp"
#include "store/letter.hpp"
#include "store/sqlite/database.hpp"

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
  std::optional<Time> next_due() override;
  void take_due(Time now, Chunk& chunk) override;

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

  Ledger total_ledger();
  void add_to_ledger(const std::string& partition, const Ledger& gain);
  void store_failures(const Epoch& epoch, FailureWriter& writer);
  void clear_prepared(FailureWriter& writer);

  Database database_;
  Clock* clock_ = nullptr;
  /// Pending records are taken in the order of (due time, id). This is the last that this run took.
  std::pair<Time, std::int64_t> taken_{};
};

}  // namespace bycatch::sqlite
