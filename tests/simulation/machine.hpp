#pragma once

#include "simulation/scheduler.hpp"

#include <optional>
#include <string>
#include <vector>

namespace bycatch::simulation {

/// A fault that no correct program can survive. A test turns one on to show that the checks can fail.
enum class Sabotage : std::uint8_t { none, output_syncs, store_syncs, directory_syncs, early_acknowledgement };

/// What goes wrong in one life of the process. Calls are counted from its start.
struct Mishaps {
  std::optional<std::int64_t> kill_at{};
  std::optional<std::int64_t> error_at{};
  /// Counts only the calls that decide what is durable, which are few among the reads and writes.
  bool aims = false;
  bool disk_fills = false;         ///< After the error, every write that needs space fails too.
  bool power_fails = false;        ///< At the end of the life.
  bool ends_in_a_command = false;  ///< It follows the life, and is itself followed by a power cut.
};

/// The simulated process, through which each call to the disk, the source and the sinks goes. A kill makes that call
/// and all later ones fail with no effect, which to the world outside is the same as a process that is gone.
class Machine {
 public:
  enum class Call : std::uint8_t {
    succeeds,
    fails,  ///< It may have had part of its effect, or all of it.
    is_too_late,
  };

  Machine(std::uint64_t seed, Sabotage sabotage, bool traces)
      : scheduler(seed), dice(seed), sabotage(sabotage), traces_(traces) {}

  void begin_life(const Mishaps& mishaps);
  Call call(std::string_view what, std::string_view object, bool needs_space = false);
  /// Throws, unless the call succeeds.
  static void insist(Call call);

  bool is_dead() const { return is_dead_; }
  bool had_mishap() const { return had_mishap_; }
  std::int64_t calls() const { return calls_; }

  /// Adds to the history.
  void note(std::string_view what, std::string_view object);
  std::uint64_t history() const { return history_; }
  void violate(std::string what) { violations.push_back(std::move(what)); }

  Scheduler scheduler;
  Dice dice;
  const Sabotage sabotage;
  std::vector<std::string> violations;

 private:
  bool traces_;
  Mishaps mishaps_;
  Duration born_at_{};
  std::int64_t calls_ = 0;
  bool is_dead_ = false;
  bool had_mishap_ = false;
  std::uint64_t history_ = 0;
};

}  // namespace bycatch::simulation
