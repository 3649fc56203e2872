#pragma once

#include "runner/chain.hpp"

namespace bycatch {

/// What a run has committed so far.
struct Report {
  struct Group {
    std::shared_ptr<const detail::Cause> cause;
    std::int64_t count = 0;
  };
  struct DefaultUse {
    std::string step;
    std::string field;
    std::int64_t count = 0;
  };

  RunState state = RunState::running;
  std::optional<Error> error;  ///< Why it failed or paused.
  Ledger ledger;
  Ledger this_run;
  std::map<std::string, Group> groups;  ///< This run's dead letters, by fingerprint. At most a thousand.
  std::map<std::string, std::int64_t> dead_by_step;
  std::map<std::string, std::int64_t> entered_by_step;  ///< Each attempt counts.
  /// Failed attempts by step and category, whether they ended as dead letters or were tried again.
  std::map<std::pair<std::string, Category>, std::int64_t> failures;
  std::vector<DefaultUse> defaults_used;
  std::int64_t system_errors = 0;  ///< Failed attempts that bad input does not explain.
  // Records that got their last verdict, replays aside: in this run, and in the window of the thresholds.
  std::int64_t judged_records = 0;
  std::int64_t judged_dead = 0;
  std::int64_t recent_records = 0;
  std::int64_t recent_dead = 0;

  /// Adds the counts of an epoch.
  void add(const Report& part);
  void add(const Group& group);
};

struct RunProgress {
  Ledger this_run;  ///< Committed or not.
  Source::Progress source;
};

}  // namespace bycatch
