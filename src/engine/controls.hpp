#pragma once

#include "engine/report.hpp"
#include "runner/circuits.hpp"

#include <array>

namespace bycatch {

/// How long records took from being read to being committed.
struct Latencies {
  static constexpr std::array bounds_in_seconds = {0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 1.5, 2.5, 5.0, 15.0, 60.0};
  std::array<std::int64_t, bounds_in_seconds.size() + 1> counts{};  ///< The last is for all above.
  double total_seconds = 0;

  void add(Duration latency, std::int64_t records);
};

/// An order to read no more until it is taken back.
struct Pause {
  std::string reason;
  bool is_for_error_rate = false;
};

/// How a run stands just now.
struct Vitals {
  enum class Activity : std::uint8_t {
    starting,
    running,
    waiting,  ///< For an outage to end.
    pausing,  ///< It reads no more, but has not committed all that it holds.
    paused,
    draining,
  };

  Activity activity = Activity::starting;
  std::string reason;          ///< For a wait or a pause. Free of records' values.
  std::optional<Pause> pause;  ///< The one that `activity` tells of. An outage pauses a run without one.
  Report report;
  Source::Progress source;
  std::int64_t lag = 0;  ///< Records that wait in a broker.
  std::vector<Circuits::Outage> outages;

  Latencies latencies;
  Duration taken_at{};  ///< By the steady clock.

  std::int64_t backlog() const { return report.ledger.pending + lag; }
};
std::string_view name_of(Vitals::Activity activity);

/// Steers a run from outside, and shows how it stands. The engine looks at it ten times a second. Thread-safe.
class Controls {
 public:
  /// Once `drain` is true, it is as if `stop(Stop::drain)` had been called. A signal handler may set it.
  explicit Controls(const std::atomic<bool>* drain = nullptr) : drain_(drain) {}

  enum class Stop : std::uint8_t {
    none,
    update,  ///< A drain, after which another pipeline goes on.
    drain,   ///< Read no more; finish or store what is under way.
    cancel,  ///< The same, but wait for no call.
  };
  /// A weaker stop never replaces a stronger one.
  void stop(Stop how);
  Stop stop_wanted() const;
  /// Takes back `Stop::update`. False if that is not what is wanted.
  bool begin_update();

  /// One that is in force stays.
  void pause(Pause pause);
  void resume();
  std::optional<Pause> pause_wanted() const;

  struct PauseNews {
    std::optional<Pause> wanted;
    bool was_resumed = false;  ///< Since the last call, which may have been an earlier engine's.
  };
  PauseNews take_pause_news();

  void publish(Vitals vitals);
  /// They may be a moment old, but never tell of a pause that has been taken back.
  Vitals vitals() const;

 private:
  void withdraw_pause_from_vitals();

  const std::atomic<bool>* drain_;
  mutable std::mutex mutex_;
  Stop stop_ = Stop::none;
  std::optional<Pause> pause_;
  bool was_resumed_ = false;
  Vitals vitals_;
};

}  // namespace bycatch
