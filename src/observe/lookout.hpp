#pragma once

#include "engine/controls.hpp"
#include "observe/settings.hpp"
#include "observe/state_files.hpp"

#include <set>

namespace bycatch::observe {

/// A run at one moment.
struct Reading {
  Time at{};  ///< By a clock that does not jump.
  Vitals vitals{};
  /// Largest first. Empty if the store cannot be read.
  std::optional<std::vector<Report::Group>> open_groups{};
};

struct Findings {
  std::map<std::string, Alert> firing;
  /// Keys of which this reading says nothing: an open incident stays open.
  std::set<std::string> undecided;
  /// Records flow, so an incident that is no longer critical has really eased, and has not merely lost its run.
  bool is_flowing = false;
  /// The run went on and paused again between two readings.
  std::set<std::string> renewed;
};

/// Applies the rules. Those that see the same trouble make one alert between them. It does no I/O.
class Lookout {
 public:
  /// `start` is where this process takes the run over. A replay, which has no source, proves no recovery.
  Lookout(const Rules& rules, const Reading& start, const std::vector<Sample>& history, bool has_source);

  Findings look(const Reading& reading, const AlertBook& book);

 private:
  /// Counts since the run began.
  struct Totals {
    Time at{};
    std::int64_t records = 0;
    std::int64_t dead = 0;
    std::int64_t system_errors = 0;
  };
  static Totals totals_of(const Reading& reading);
  void remember(const Reading& reading);
  const Totals& totals_before(Duration window) const;
  Totals gain_within(Duration window) const;

  void check_dead_letters(const Reading& reading, const AlertBook& book, Findings& findings) const;
  void check_renewed_pause(const Reading& reading, Findings& findings);
  std::optional<std::string> spike() const;
  void check_system(const Reading& reading, Findings& findings) const;
  void check_backlog(const Reading& reading, const AlertBook& book, Findings& findings);
  void check_poison(const Reading& reading, const AlertBook& book, Findings& findings) const;
  void check_failure(const Reading& reading, Findings& findings) const;

  Rules rules_;
  bool has_source_;
  Totals start_;
  Sample earlier_;  ///< All of the history from before the start.
  std::deque<Totals> totals_;
  std::optional<Time> backlog_since_;
  std::optional<std::int64_t> paused_after_;  ///< The count of records, if the last reading was of a pause.
};

}  // namespace bycatch::observe
