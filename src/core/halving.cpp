#include "core/halving.hpp"

#include "core/breaker.hpp"

#include <algorithm>
#include <numeric>

namespace bycatch {
namespace {

/// One guilty row makes at most two calls in a row fail. A third puts the service in doubt.
constexpr int doubtful_streak = 3;

}  // namespace

Halving::Halving(std::size_t rows) {
  if (rows == 0) return;
  Part& all = parts_.emplace_back(rows);
  std::ranges::iota(all, 0);
}

void Halving::note_written() {
  parts_.pop_front();
  failures_in_a_row_ = 0;
}

bool Halving::note_refused(Category category) {
  Part first = std::move(parts_.front());
  parts_.pop_front();
  has_met_outage_ = category == Category::outage || category == Category::fatal;
  if (has_met_outage_) return true;

  const bool may_be_the_service = category == Category::retryable;
  failures_in_a_row_ = may_be_the_service ? failures_in_a_row_ + 1 : 0;
  const bool is_verdict = first.size() == 1;
  if (!is_verdict) {
    Part second(first.begin() + std::ssize(first) / 2, first.end());
    first.resize(first.size() / 2);
    // Depth first keeps the rows in order. Breadth first soon meets a sound part, which shows that the service is up.
    parts_.insert(may_be_the_service ? parts_.end() : parts_.begin(), {std::move(first), std::move(second)});
  }
  if (failures_in_a_row_ >= doubtful_streak && !is_done()) single_out_a_row();
  return is_verdict;
}

/// As many rows have then failed alone as it takes to open the breaker.
bool Halving::is_hopeless() const {
  return has_met_outage_ || failures_in_a_row_ >= doubtful_streak + Breaker::streak_limit;
}

Halving::Part Halving::take_rest() {
  Part rest;
  for (const Part& part : std::exchange(parts_, {})) rest.append_range(part);
  std::ranges::sort(rest);
  return rest;
}

/// From scattered places, since bad rows often come in a block.
void Halving::single_out_a_row() {
  const auto largest = std::ranges::max_element(parts_, {}, &Part::size);
  if (largest->size() == 1) return;
  constexpr std::ptrdiff_t stride = 7919;
  const auto chosen = largest->begin() + failures_in_a_row_ * stride % std::ssize(*largest);
  const std::size_t row = *chosen;
  largest->erase(chosen);
  parts_.push_front({row});
}

}  // namespace bycatch
