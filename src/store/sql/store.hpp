#pragma once

#include "core/clock.hpp"
#include "engine/report.hpp"
#include "engine/store.hpp"
#include "store/letter.hpp"
#include "store/sql/replay_lane.hpp"

#include <array>
#include <utility>

namespace bycatch::sql {

class FailureWriter;

/// What a store says of its pipeline, all as of one commit.
struct Status {
  std::string name;
  RunState state = RunState::running;  ///< `running` also after a crash.
  Ledger ledger;
  Ledger this_run;
  std::vector<Report::Group> groups;  ///< Of the open letters, largest first.
};

/// What the stores have in common. Each adds where it keeps a prepared epoch, and who may write.
class SqlStore : public Store {
 public:
  Snapshot load() override;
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
  /// Makes open letters pending, so that the next run replays them. Those over `max_bytes` stay. Returns how many
  /// moved.
  std::int64_t requeue(const Selection& filter, std::size_t max_bytes);
  /// The highest id of a letter that was replayed in a prepared epoch, or 0.
  std::int64_t last_undecided_letter();

 protected:
  /// What a writer sees: the names of tables, or of views of them.
  struct Share {
    std::string_view pending = "pending";
    std::string_view partitions = "partitions";
    bool has_replays = true;
  };

  /// The database need not be constructed yet.
  explicit SqlStore(Database& database) : database_(database) {}
  void use_clock(Clock& clock) { clock_ = &clock; }
  void narrow_to(Share share) { share_ = share; }

  // These four are called within a transaction.
  void apply(Epoch& epoch);
  void add_prepared_failures(const Epoch& epoch);
  Epoch read_prepared(std::string_view encoded, std::int64_t first_failure, std::int64_t last_failure);
  void remove_prepared_failures(std::int64_t first, std::int64_t last);

 private:
  /// Changes whenever another process has written something that a run must hear of.
  virtual std::string version() = 0;
  /// A query for the prepared epochs of all writers.
  virtual std::string_view select_prepared() const = 0;
  virtual void add_own_state(Snapshot& /*snapshot*/) {}

  void store_failures(Epoch& epoch, FailureWriter& writer);
  /// Remembers the record that a letter is of, and returns whether it is new.
  bool note_delivery(const detail::Failed& letter);
  std::string select_pending(std::string_view rest) const;
  /// Never before what was taken already, where this run would not look again.
  Time takeable(Lane lane, Time due_at) const { return std::max(due_at, taken_[std::to_underlying(lane)].first); }

  Database& database_;
  Share share_;
  ReplayLane replay_lane_{database_};
  Clock* clock_ = nullptr;
  /// By lane: the due time and the id of the last record that this run took.
  std::array<std::pair<Time, std::int64_t>, 4> taken_{};
  std::optional<std::string> version_;
};

}  // namespace bycatch::sql
