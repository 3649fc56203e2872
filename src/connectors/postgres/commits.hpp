#pragma once

#include "connectors/postgres/table.hpp"

#include <bycatch/sink.hpp>

namespace bycatch::pgsink {

/// The table `bycatch_commits`, beside the target: a row for each writer, with its last epoch.
///
/// A writer's session holds an advisory lock for as long as it lives, and a writer never connects twice. So once that
/// lock is free, its row is final and its row locks are gone.
class Commits {
 public:
  /// Creates the table if there is none.
  Commits(pq::Connection& connection, const Table& target);

  /// Makes this session the writer's, and ends any earlier one.
  void enrol(const EpochId& last);
  /// Inside the transaction that holds the rows.
  void record(const EpochId& epoch);
  /// Ends the writer's session first. Empty if the writer is unknown.
  std::optional<std::int64_t> final_epoch(const EpochId& writer);
  void fence(const EpochId& writer);
  /// For this session's writer, when none of its epochs is in doubt.
  void forget(const EpochId& writer);

 private:
  void end_session(const EpochId& writer, const char* lock_function);

  pq::Connection& connection_;
  std::string quoted_;
};

}  // namespace bycatch::pgsink
