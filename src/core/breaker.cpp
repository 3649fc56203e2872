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

}  // namespace

void Breaker::note_successes(std::size_t count, Duration now) {
  if (count == 0 || now < rest_until_) return;
  streak_ = 0;
  // A suspicion that ends before its first probe was only a run of quick failures among slower successes.
  if (state_ == State::down || (is_open() && (probes_ > 0 || now >= next_probe_))) {
    budget_ = least_budget;
    budget_until_ = now + longest_recovery;
  } else if (budget_ != unlimited) {
    budget_ = budget_ + count < ample_budget && now < budget_until_ ? budget_ + count : unlimited;
  }
  state_ = State::closed;
}

void Breaker::note_failure(const Error& error, bool was_first_attempt, Duration now) {
  const bool is_outage = error.category == Category::outage;
  if (was_first_attempt) streak_ = std::min(streak_ + 1, streak_limit);
  if (budget_ != unlimited) budget_ = std::max(least_budget, budget_ - 1);
  if (!is_open()) {
    if (!is_outage && (!was_first_attempt || streak_ < streak_limit)) return;
    opened_at_ = now;
    probes_ = 0;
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
  plan_probe(now);
  return true;
}

void Breaker::drop_suspicion() {
  if (state_ == State::suspected) state_ = State::closed;
}

void Breaker::plan_probe(Duration now) {
  Retry pace = retry_;
  pace.max = std::min(pace.max, longest_probe_gap);
  const int doublings = std::min(probes_ + 1, std::max(pace.attempts, 4));
  next_probe_ = now + std::max(shortest_probe_gap, backoff(pace, doublings, hash_of(std::to_string(probes_), seed_)));
}

}  // namespace bycatch
