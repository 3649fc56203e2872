#pragma once

#include "store/sql/database.hpp"

#include <bycatch/source.hpp>

namespace bycatch::sql {

/// Hands the queued letters of all replays to one run, each replay in the order of ids and at its own pace.
class ReplayLane {
 public:
  explicit ReplayLane(Database& database) : database_(database) {}

  /// Makes all that is still queued takeable again.
  void rewind() { cursors_.clear(); }
  /// Gives back the letters of cancelled replays that it has not handed out.
  void drop_cancelled();
  std::optional<Time> next_due();
  void take_due(Time now, Chunk& chunk);

 private:
  /// The pace is kept here and not in the store, so that a replay that is resumed does not rush to catch up.
  struct Cursor {
    std::int64_t last_taken = 0;
    Time due{};
  };
  struct Turn {
    std::int64_t replay = 0;
    Duration gap{};
  };

  /// The replay that has letters left and is due first.
  std::optional<Turn> next_turn();

  Database& database_;
  std::map<std::int64_t, Cursor> cursors_;
};

}  // namespace bycatch::sql
