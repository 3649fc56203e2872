#include "runner/circuits.hpp"

#include "runner/causes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bycatch {

std::string Circuits::Outage::text() const {
  return fmt::format("`{}` {}{}: {}", stage, is_certain ? "is unavailable" : "fails on every new record",
                     is_over_limit ? ", for longer than retry.outage_limit" : "", cause);
}

Circuits::Circuits(const Chain& chain, Clock& clock, bool source_is_endless)
    : chain_(chain), clock_(clock), causes_(chain.stage_count()) {
  for (std::size_t stage = 0; stage < chain.stage_count(); ++stage) {
    breakers_.emplace_back(chain.stage(stage).retry.over(chain.retry), chain.seed, source_is_endless || chain.order);
  }
}

void Circuits::note_successes(std::size_t stage, std::size_t count) {
  if (count == 0 || is_calm()) return;
  const std::scoped_lock lock(mutex_);
  breakers_[stage].note_successes(count, clock_.steady());
  is_calm_ = std::ranges::all_of(breakers_, &Breaker::is_calm);
}

bool Circuits::note_failure(std::size_t stage, const Error& error, Breaker::Attempt attempt) {
  const std::scoped_lock lock(mutex_);
  is_calm_ = false;
  breakers_[stage].note_failure(error, attempt, clock_.steady());
  if (!breakers_[stage].is_open()) return false;
  if (!error.pattern.empty()) {
    causes_[stage] = error.pattern;
  } else {
    causes_[stage] = chain_.stage(stage).runs_users_code() ? "an error of the type `" + error.type + "`"
                                                           : mask_values(error.message);
  }
  return true;
}

bool Circuits::is_open(std::size_t stage) const {
  if (is_calm()) return false;
  const std::scoped_lock lock(mutex_);
  return breakers_[stage].is_open();
}

bool Circuits::take_probe(std::size_t stage) {
  const std::scoped_lock lock(mutex_);
  return breakers_[stage].take_probe(clock_.steady());
}

Circuits::View Circuits::view() const {
  View view;
  if (is_calm()) return view;
  const std::scoped_lock lock(mutex_);
  const Duration now = clock_.steady();
  for (std::size_t stage = 0; stage < breakers_.size(); ++stage) {
    const Breaker& breaker = breakers_[stage];
    view.budget = std::min(view.budget, breaker.budget(now));
    if (!breaker.is_open()) continue;
    view.outages.push_back({chain_.stage(stage).name, causes_[stage], breaker.state() == Breaker::State::down,
                            breaker.is_over_limit(now), breaker.failed_probes(), now - breaker.opened_at(),
                            breaker.next_probe() - now, breaker.may_drop_suspicion(now)});
  }
  return view;
}

void Circuits::drop_suspicions() {
  const std::scoped_lock lock(mutex_);
  for (Breaker& breaker : breakers_) {
    if (breaker.may_drop_suspicion(clock_.steady())) breaker.drop_suspicion();
  }
}

void Circuits::restart_outages() {
  const std::scoped_lock lock(mutex_);
  for (Breaker& breaker : breakers_) breaker.restart_outage(clock_.steady());
}

}  // namespace bycatch
