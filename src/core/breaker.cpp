#include "core/breaker.hpp"

#include "core/backoff.hpp"
#include "core/hash.hpp"

namespace bycatch {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortest_probe_gap = 20ms;
constexpr Duration longest_probe_gap = 5s;
constexpr std::size_t least_budget = 4;
constexpr std::size_t ample_budget = 4096;
constexpr Duration longest_recovery = 1min;
constexpr int short_streak = 3;
constexpr int longest_streak = 5120;
constexpr int least_grace_probes = 16;

}  // namespace

void Breaker::note_successes(std::size_t count, Duration now) {
  if (count == 0 || now < rest_until_) return;
  streak_ = 0;
  // A suspicion that ends before its first probe was only a run of quick failures among slower successes.
  if (state_ == State::down || (is_open() && (probes_ > 0 || now >= next_probe_))) {
    budget_ = least_budget;
    budget_until_ = now + longest_recovery;
    // A streak that comes back soon after is most likely a block of bad records, which must not stop the run at every
    // turn.
    if (state_ == State::suspected) {
      streak_needed_ = std::min(4 * streak_needed_, longest_streak);
      disproved_at_ = now;
    }
  } else if (budget_ != unlimited) {
    budget_ = budget_ + count < ample_budget && now < budget_until_ ? budget_ + count : unlimited;
  }
  state_ = State::closed;
}

void Breaker::note_failure(const Error& error, Attempt attempt, Duration now) {
  const bool is_outage = error.category == Category::outage;
  if (attempt.is_first) {
    streak_ = std::min(streak_ + 1, longest_streak);
    probes_since_new_record_ = 0;
    was_dropped_ = false;
  }
  if (budget_ != unlimited) budget_ = std::max(least_budget, budget_ - 1);
  if (!is_open()) {
    if (!disproved_at_ || now - *disproved_at_ > longest_recovery) streak_needed_ = streak_limit;
    const bool is_short_streak_enough =
        expects_more_ && attempt.is_last && !attempt.is_first && !was_dropped_ && streak_ >= short_streak;
    if (!is_outage && !is_short_streak_enough && (!attempt.is_first || streak_ < streak_needed_)) return;
    opened_at_ = now;
    probes_ = probes_since_new_record_ = 0;
    plan_probe(now);
  } else {
    take_probe(now);
  }
  if (is_outage && error.retry_after > 0s) rest_until_ = std::max(rest_until_, now + asked_wait(retry_, error));
  next_probe_ = std::max(next_probe_, rest_until_);
  // Until a probe says otherwise, a plain failure that was still under way does not end an outage.
  const bool stays_down = state_ == State::down && (probes_ == 0 || now < rest_until_);
  state_ = is_outage || stays_down ? State::down : State::suspected;
}

bool Breaker::take_probe(Duration now) {
  if (now < next_probe_) return false;
  ++probes_;
  ++probes_since_new_record_;
  plan_probe(now);
  return true;
}

void Breaker::drop_suspicion() {
  if (state_ != State::suspected) return;
  state_ = State::closed;
  was_dropped_ = true;
}

bool Breaker::may_drop_suspicion(Duration now) const {
  // The longer the streak, the less likely that its records are all at fault, and the more is at stake where more will
  // come.
  const int probes = expects_more_ ? std::max(least_grace_probes, 2 * streak_) : least_grace_probes;
  const Duration least_time = streak_ >= streak_limit ? retry_.outage_limit / 150 : Duration();
  return state_ == State::suspected && probes_since_new_record_ >= probes && now - opened_at_ >= least_time;
}

void Breaker::plan_probe(Duration now) {
  Retry pace = retry_;
  pace.max = std::min(pace.max, longest_probe_gap);
  const int doublings = std::min(probes_ + 1, std::max(pace.attempts, 4));
  next_probe_ = now + std::max(shortest_probe_gap, backoff(pace, doublings, hash_of(std::to_string(probes_), seed_)));
}

}  // namespace bycatch
