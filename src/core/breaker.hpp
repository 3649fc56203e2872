#pragma once

#include <bycatch/error.hpp>
#include <bycatch/policies.hpp>

#include <limits>

namespace bycatch {

/// Tells an outage of one step or sink from the faults of single records. Times are those of a steady clock.
class Breaker {
 public:
  enum class State : std::uint8_t {
    closed,
    suspected,  ///< Every new record fails. That may yet be the records' own fault.
    down,       ///< The service cannot be reached, or has asked for a rest.
  };
  /// So many first attempts that fail in a row look like an outage.
  static constexpr int streak_limit = 20;
  static constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

  struct Attempt {
    bool is_first = true;
    bool is_last = false;
  };

  /// Where records trickle in, or wait for their keys, the first to fail run out of attempts before a streak is
  /// complete. With `expects_more`, a short streak is then enough.
  Breaker(const Retry& retry, std::uint64_t seed, bool expects_more = false)
      : retry_(retry), seed_(seed), expects_more_(expects_more) {}

  void note_successes(std::size_t count, Duration now);
  /// Of an error that is retryable or an outage.
  void note_failure(const Error& error, Attempt attempt, Duration now);
  /// Whether one record may go through the open breaker.
  bool take_probe(Duration now);
  /// No untried record is left to test a suspicion with, so attempts count again.
  void drop_suspicion();
  /// Not before the tried records have had some probes, which cost them no attempt.
  bool may_drop_suspicion(Duration now) const;
  /// The time so far does not count towards `outage_limit`.
  void restart_outage(Duration now) { opened_at_ = now; }

  State state() const { return state_; }
  bool is_open() const { return state_ != State::closed; }
  /// Whether successes would change nothing.
  bool is_calm() const { return !is_open() && streak_ == 0 && budget_ == unlimited; }
  Duration opened_at() const { return opened_at_; }
  Duration next_probe() const { return next_probe_; }
  int failed_probes() const { return probes_; }
  bool is_over_limit(Duration now) const { return is_open() && now - opened_at_ >= retry_.outage_limit; }
  /// How many records may be under way. After an outage it starts small, and each success adds one.
  std::size_t budget(Duration now) const { return now < budget_until_ ? budget_ : unlimited; }

 private:
  void plan_probe(Duration now);

  Retry retry_;
  std::uint64_t seed_;
  bool expects_more_;
  State state_ = State::closed;
  int streak_ = 0;
  int streak_needed_ = streak_limit;
  int probes_ = 0;
  int probes_since_new_record_ = 0;
  bool was_dropped_ = false;
  std::optional<Duration> disproved_at_;  ///< When a probe last ended a suspicion.
  Duration opened_at_{};
  Duration next_probe_{};
  Duration rest_until_{};
  std::size_t budget_ = unlimited;
  Duration budget_until_{};
};

}  // namespace bycatch
