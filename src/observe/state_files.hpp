#pragma once

// What a monitor keeps in the state folder, for later runs and for the console. None of it is synced, and what cannot
// be read counts as empty: at worst, an alert comes twice.

#include "engine/report.hpp"
#include "io/file_system.hpp"
#include "observe/alert.hpp"

#include <deque>

namespace bycatch::observe {

/// The records that got their verdicts in the few seconds up to `at`.
struct Sample {
  Time at{};
  std::int64_t records = 0;
  std::int64_t dead = 0;
};

struct Incident {
  Alert alert;
  Time since{};
  std::map<std::string, Severity> told{};  ///< By channel: the highest severity that it was sent.
};

struct AlertBook {
  std::map<std::string, Incident> incidents;  ///< By key.
  std::deque<Notice> outbox;
};

/// The outline of the latest run.
struct Flow {
  struct Stage {
    std::string name;
    bool is_sink = false;
    std::int64_t entered = 0;  ///< How many records reached it.
    bool operator==(const Stage&) const = default;
  };
  std::vector<Stage> stages;
  std::map<std::string, double> tiers;  ///< The thresholds that are on.

  Flow with_counts_of(const Report& report) const;
};

class StateFiles {
 public:
  StateFiles(FileSystem& files, std::string state_dir) : files_(files), state_dir_(std::move(state_dir)) {}

  /// Oldest first. About a day of steady running is kept.
  std::vector<Sample> history() const;
  void add_to_history(const Sample& sample) const;

  AlertBook alerts() const;
  void save(const AlertBook& book) const;

  Flow flow() const;
  void save(const Flow& flow) const;

 private:
  std::string read(const char* name) const;
  void replace(const char* name, std::string_view text) const;

  FileSystem& files_;
  std::string state_dir_;
};

}  // namespace bycatch::observe
