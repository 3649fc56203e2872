#include "runner/runner.hpp"

#include "runner/exceptions.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bycatch {
namespace {

using Verdict = Item::Verdict;

// A batch's values should stay in the core's own cache from the first step to the last.
constexpr std::size_t batch_records = 256;
constexpr std::size_t batch_bytes = 32UZ << 10;

constexpr ValueType record_type{.id = &typeid(Record)};

void destroy(const ValueType& type, void* value) {
  if (type.destroy != nullptr) type.destroy(value);
}

/// Sets `is_inside_steps` for a while. A step may itself run a pipeline.
class InsideSteps {
 public:
  InsideSteps() = default;
  InsideSteps(const InsideSteps&) = delete;
  InsideSteps& operator=(const InsideSteps&) = delete;
  ~InsideSteps() { is_inside_steps = before_; }

 private:
  bool before_ = std::exchange(is_inside_steps, true);
};

}  // namespace

Runner::Runner(const Chain& chain, Clock& clock, Crew* crew)
    : chain_(chain),
      clock_(clock),
      crew_(crew),
      blame_(chain, clock, crew != nullptr ? &crew->circuits : nullptr),
      outgoing_(chain.outputs.size()) {}
Runner::~Runner() { destroy_items(); }

void Runner::open() {
  for (std::size_t stage = 0; stage < chain_.stage_count(); ++stage) {
    const auto& make_worker = chain_.stage(stage).make_worker;
    const bool runs = stage < chain_.steps.size() || (make_worker && crew_ != nullptr);
    std::unique_ptr<StepWorker> worker = runs ? make_worker() : nullptr;
    if (worker) worker->setup();
    workers_.push_back(std::move(worker));
  }
}

void Runner::close() {
  watched_call_ = 0;
  destroy_items();
  std::exception_ptr first_error;
  for (; !workers_.empty(); workers_.pop_back()) {
    try {
      if (workers_.back()) workers_.back()->teardown();
    } catch (...) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  if (first_error) std::rethrow_exception(first_error);
}

void Runner::run(const Chunk& chunk, Outcome& outcome, const Errand& errand) {
  chunk_ = &chunk;
  errand_ = &errand;
  outcome_ = &outcome;
  records_ = chunk.records().data();
  filtered_ = 0;
  first_failed_child_.clear();
  outcome.ledger = {};
  outcome.failures.clear();
  outcome.children.resize(1);
  outcome.consumed_origins.clear();
  outcome.counters.clear();
  outcome.entered.assign(chain_.stage_count(), 0);
  for (const Step& step : chain_.steps) outcome.counters.insert(outcome.counters.end(), step.counters.size(), 0);
  for (Outcome::Output& output : outcome.outputs) {
    output.rows->clear();
    output.origins.clear();
  }

  const std::size_t total = chunk.records().size();
  if (total == 0) return;
  const InsideSteps inside;
  // A step that waits does best with all that there is.
  const std::size_t per_batch =
      chain_.concurrency() > 1 ? total : std::clamp(batch_bytes * total / (chunk.bytes() + 1), 1UZ, batch_records);
  for (const auto& worker : workers_) {
    if (worker) worker->start_bundle();
  }
  for (std::size_t first = 0, end = 0; first < total; first = end) {
    end = batch_end(first, per_batch);
    run_batch(first, end - first);
  }
  for (const auto& worker : workers_) {
    if (worker) worker->finish_bundle();
  }

  outcome.ledger.filtered += filtered_;
  if (!outcome.ledger.balances()) fatal("internal", "a step gave one record two verdicts; this is a bug in that step");
}

void Runner::run_batch(std::size_t first, std::size_t count) {
  now_ = clock_.now();
  blame_.begin(now_);
  counters_ = outcome_->counters.data();
  stage_ = 0;
  input_ = output_ = &record_type;
  destroy_ = nullptr;
  const auto failures_before = std::ssize(outcome_->failures);

  revived_.clear();
  items_.resize(count);
  std::size_t sound = 0;
  outcome_->ledger.read += static_cast<std::int64_t>(count);
  for (std::size_t index = first; index < first + count; ++index) {
    const Record& record = records_[index];
    Item& item = items_[sound] = {.value = const_cast<Record*>(&record), .record = static_cast<std::uint32_t>(index)};
    if (record.extras == nullptr || admit(item, *record.extras)) ++sound;
  }
  items_.resize(sound);

  for (std::size_t stage = 0; stage < chain_.steps.size(); ++stage) {
    run_stage(stage);
    if (!revived_.empty()) add_revived();
    counters_ += step().counters.size();
  }
  write_survivors();
  send_outgoing();
  arena_.reset();

  // Dead letters are numbered in source order, wherever the batches happened to be cut.
  const std::ranges::subrange failures(outcome_->failures.begin() + failures_before, outcome_->failures.end());
  if (!std::ranges::is_sorted(failures, {}, &detail::Failed::position)) {
    std::ranges::stable_sort(failures, {}, &detail::Failed::position);
  }
}

void Runner::run_stage(std::size_t stage) {
  stage_ = stage;
  if (step().output != nullptr) output_ = step().output;
  passed_ = 0;
  passed_mark_ = stage % 2 == 0 ? Verdict::passed_even : Verdict::passed_odd;
  reported_successes_ = filtered_ + splits_;
  screen_items();
  outcome_->entered[stage] += std::ssize(items_);

  Item* const end = items_.data() + items_.size();
  // Siblings share their record's key, so with `order` they enter one at a time.
  const bool parts_siblings = chain_.order && step().reaches_outside && outcome_->children.size() > 1;
  for (Item* first = items_.data(); first != end;) {
    if (parts_siblings && waits_for_sibling(*first)) {
      defer(*first++, {});
      continue;
    }
    Item* next = parts_siblings ? first + 1 : end;
    while (next != end && next->record != (next - 1)->record) ++next;
    call_worker(std::exchange(first, next), next);
  }
  gather_survivors();
  input_ = output_;
  destroy_ = input_->destroy;
}

void Runner::call_worker(Item* first, Item* end) {
  StepWorker& worker = *workers_[stage_];
  begin_calls(first, end);
  while (cursor_ != end_) {
    try {
      worker.process(*this);
      break;
    } catch (const FatalInStep&) {
      throw;
    } catch (...) {
      if (cursor_ == end_ || has_verdict(*cursor_)) throw;
      settle_error(*cursor_, classify_current_exception());
      ++cursor_;
    }
  }
  watched_call_.store(0, std::memory_order_relaxed);
  while (worker.poll(*this)) report_successes();
  report_successes();
}

void Runner::begin_calls(Item* first, Item* end) {
  cursor_ = first;
  end_ = end;
  watched_call_.store(++calls_, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

bool Runner::has_verdict(const Item& item) const {
  return item.verdict == passed_mark_ || item.verdict == Verdict::gone;
}

void Runner::gather_survivors() {
  if (passed_ == items_.size() && children_.empty()) return;
  std::size_t settled = 0;
  for (const Item& item : items_) settled += has_verdict(item) ? 1 : 0;
  if (settled != items_.size()) {
    fatal("internal", fmt::format("step `{}` gave a record no verdict; this is a bug in that step", step().name));
  }
  if (children_.empty()) {
    std::erase_if(items_, [](const Item& item) { return item.verdict == Verdict::gone; });
    return;
  }
  const auto parent = &std::pair<const Item*, Item>::first;
  if (!std::ranges::is_sorted(children_, {}, parent)) std::ranges::stable_sort(children_, {}, parent);
  survivors_.clear();
  auto child = children_.begin();
  for (const Item& item : items_) {
    if (item.verdict == passed_mark_) survivors_.push_back(item);
    for (; child != children_.end() && child->first == &item; ++child) survivors_.push_back(child->second);
  }
  children_.clear();
  items_.swap(survivors_);
}

void Runner::write_survivors() {
  stage_ = chain_.steps.size();
  Outcome::Output& to = outcome_->outputs.front();
  if (!workers_[stage_]) screen_items();
  if (!workers_[stage_] && to.rows->add_all(items_, *input_)) {
    const std::size_t before = to.origins.size();
    to.origins.resize(before + items_.size());
    std::ranges::transform(items_, to.origins.data() + before,
                           [](const Item& item) { return Outcome::RowOrigin{item.record, item.child}; });
    outcome_->ledger.written += std::ssize(items_);
    if (destroy_ != nullptr) std::ranges::for_each(items_, [&](const Item& item) { release(item); });
  } else {
    begin_calls(items_.data(), items_.data() + items_.size());
    for_each([&](Item& item) { deliver(item, *input_, 0); });
    watched_call_.store(0, std::memory_order_relaxed);
  }
  items_.clear();
}

void Runner::send_outgoing() {
  for (std::size_t output = 0; output < outgoing_.size(); ++output) {
    if (outgoing_[output].items.empty()) continue;
    items_.swap(outgoing_[output].items);
    input_ = output_ = outgoing_[output].type;
    destroy_ = input_->destroy;
    run_stage(chain_.steps.size() + output);
    outcome_->ledger.written += std::ssize(items_);
    for (const Item& item : items_) release(item);
    items_.clear();
  }
}

void Runner::deliver(Item& item, const ValueType& type, std::size_t output) {
  const std::size_t stage = chain_.steps.size() + output;
  if (workers_[stage]) [[unlikely]] {
    outgoing_[output].type = &type;
    outgoing_[output].items.emplace_back(item).verdict = Verdict::none;
    item.verdict = Verdict::gone;
    return;
  }
  Outcome::Output& to = outcome_->outputs[output];
  if (Result<> added = add_row(*to.rows, item, type); added) [[likely]] {
    to.origins.push_back({item.record, item.child});
    ++outcome_->ledger.written;
  } else if (is_skipped(chain_.outputs[output], added.error())) {
    ++outcome_->ledger.filtered;
  } else {
    blame(item, stage, type, std::move(added.error()));
  }
  if (item.owned) destroy(type, item.value);
  item.verdict = Verdict::gone;
}

inline Result<> Runner::add_row(Rows& rows, const Item& item, const ValueType& type) const {
  try {
    return rows.add_for(record_of(item), item.value, type, item.owned);
  } catch (...) {
    return std::unexpected(classify_current_exception());
  }
}

void Runner::consume(Item& item) {
  item.consumed = true;
  if (item.owned) return;
  outcome_->consumed_origins.resize(chunk_->records().size());
  outcome_->consumed_origins[item.record] = true;
}

std::size_t Runner::output_named(std::string_view name) const {
  const auto found = std::ranges::find(chain_.outputs, name, &Step::name);
  if (found == chain_.outputs.end())
    fatal(usage_error, fmt::format("the tag `{}` is not declared; add .tag(...) to the composer", name));
  return found - chain_.outputs.begin();
}

void Runner::route(Item& item, std::size_t output) { deliver(item, *input_, output); }

void Runner::destroy_emitted() {
  for (const Emitted& emitted : emitted_) {
    if (emitted.value != nullptr) destroy(*emitted.type, emitted.value);
  }
  emitted_.clear();
}

/// After a fatal error, which leaves a step half done.
void Runner::destroy_items() {
  destroy_emitted();
  for (const Item& item : items_) {
    if (!item.owned || item.verdict == Verdict::gone) continue;
    destroy(item.verdict == passed_mark_ ? *output_ : *input_, item.value);
  }
  for (const auto& [parent, child] : children_) destroy(*output_, child.value);
  for (Outgoing& outgoing : outgoing_) {
    for (const Item& item : std::exchange(outgoing.items, {})) {
      if (item.owned) destroy(*outgoing.type, item.value);
    }
  }
  items_.clear();
  children_.clear();
}

}  // namespace bycatch
