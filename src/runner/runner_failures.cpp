// The part of the runner that deals with items that fail.

#include "runner/exceptions.hpp"
#include "runner/identity.hpp"
#include "runner/runner.hpp"

#include <algorithm>

namespace bycatch {

Error Runner::classify_current_exception() const {
  Error error = current_error();
  const auto rule =
      std::ranges::find_if(chain_.rules, [](const Chain::Rule& each) { return each.matches_current_exception(); });
  // A fatal error, such as running out of memory, yields only to a rule for its very type.
  if (rule != chain_.rules.end() && (error.category != Category::fatal || rule->type == error.type))
    error.category = rule->category;
  return error;
}

void Runner::fail(Item& item, Error&& error) {
  const auto rule = std::ranges::find(chain_.rules, error.type, &Chain::Rule::type);
  if (rule != chain_.rules.end()) error.category = rule->category;
  settle_error(item, std::move(error));
}

void Runner::settle_error(Item& item, Error&& error) {
  using Action = ErrorOverride::Action;
  const ErrorOverride* const given = step().errors.empty() ? nullptr : find_override(step().errors, error.type);
  if (given != nullptr && given->action == Action::reclassify) error.category = given->category;
  if (given == nullptr || given->action == Action::reclassify) return reject(item, std::move(error));
  destroy_emitted();
  given->action == Action::skip ? filter(item) : pass(item);
}

void Runner::reject(Item& item, Error&& error) {
  destroy_emitted();
  // The breaker must see successes and failures in the order in which they came.
  report_successes();
  blame(item, stage_, *input_, std::move(error));
  release(item);
  item.verdict = Item::Verdict::gone;
}

void Runner::defer(Item& item, Duration delay) {
  blame_.defer({stage_, {item.record, item.child}, *chunk_, *outcome_}, delay);
  note_failed_child(item);
  release(item);
  item.verdict = Item::Verdict::gone;
}

void Runner::blame(const Item& item, std::size_t stage, const ValueType& type, Error&& error) {
  detail::Failed& failed = blame_.add({stage, {item.record, item.child}, *chunk_, *outcome_}, std::move(error));
  note_failed_child(item);
  if (item.consumed) {
    failed.element = moved_text;
    failed.element_is_exact = false;
    return;
  }
  // A value that is not owned is the record as it came, which the failure has already. One that crashed the process may
  // have done so while it was being described.
  const bool is_describable = item.owned && std::ranges::none_of(errand_->suspects, [&](const Suspect& suspect) {
                                return suspect.verdict && suspect.position == failed.position;
                              });
  if (is_describable) blame_.add_element(failed, item.value, type, chain_.stage(stage).describe_input);
}

void Runner::note_failed_child(const Item& item) {
  if (item.child == 0 || !chain_.order) return;
  const detail::Failed::Rare& failed = outcome_->failures.back().rare();
  if (!failed.due_at && !chain_.order->hold_after_dead) return;
  std::string& first = first_failed_child_.try_emplace(item.record, failed.path).first->second;
  first = std::min(first, failed.path);
}

void Runner::report_successes() {
  const std::int64_t so_far = static_cast<std::int64_t>(passed_) + filtered_ + splits_;
  const std::int64_t unreported = so_far - std::exchange(reported_successes_, so_far);
  if (crew_ != nullptr && unreported > 0) crew_->circuits.note_successes(stage_, unreported);
}

}  // namespace bycatch
