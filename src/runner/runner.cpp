#include "runner/runner.hpp"

#include "core/text.hpp"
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

Error missing_child(std::string_view why) {
  const std::string message = fmt::format("it is one child of a record, and cannot be told from its siblings: {}", why);
  return {Category::poison, "missing_child", message, message};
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

Runner::Runner(const Chain& chain, Clock& clock) : chain_(chain), clock_(clock), blame_(chain) {}
Runner::~Runner() { destroy_items(); }

void Runner::open() {
  for (const Step& step : chain_.steps) {
    std::unique_ptr<StepWorker> worker = step.make_worker();
    worker->setup();
    workers_.push_back(std::move(worker));
  }
}

void Runner::close() {
  destroy_items();
  std::exception_ptr first_error;
  for (; !workers_.empty(); workers_.pop_back()) {
    try {
      workers_.back()->teardown();
    } catch (...) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  if (first_error) std::rethrow_exception(first_error);
}

void Runner::run(const Chunk& chunk, Outcome& outcome) {
  chunk_ = &chunk;
  outcome_ = &outcome;
  records_ = chunk.records().data();
  filtered_ = 0;
  blame_.reset();
  outcome.ledger = {};
  outcome.failures.clear();
  outcome.children.resize(1);
  outcome.consumed_origins.clear();
  outcome.counters.clear();
  for (const Step& step : chain_.steps) outcome.counters.insert(outcome.counters.end(), step.counters.size(), 0);
  for (Outcome::Output& output : outcome.outputs) {
    output.rows->clear();
    output.origins.clear();
  }

  const std::size_t total = chunk.records().size();
  if (total == 0) return;
  const InsideSteps inside;
  const std::size_t per_batch = std::clamp(batch_bytes * total / (chunk.bytes() + 1), 1UZ, batch_records);
  for (const auto& worker : workers_) worker->start_bundle();
  for (std::size_t first = 0; first < total; first += per_batch) run_batch(first, std::min(per_batch, total - first));
  for (const auto& worker : workers_) worker->finish_bundle();

  outcome.ledger.filtered += filtered_;
  if (!outcome.ledger.balances()) fatal("internal", "a step gave one record two verdicts; this is a bug in that step");
}

void Runner::run_batch(std::size_t first, std::size_t count) {
  now_ = clock_.now();
  counters_ = outcome_->counters.data();
  step_ = 0;
  input_ = output_ = &record_type;
  destroy_ = nullptr;
  const auto failures_before = std::ssize(outcome_->failures);

  items_.resize(count);
  std::size_t sound = 0;
  outcome_->ledger.read += static_cast<std::int64_t>(count);
  for (std::size_t index = first; index < first + count; ++index) {
    const Record& record = records_[index];
    Item& item = items_[sound] = {.value = const_cast<Record*>(&record), .record = static_cast<std::uint32_t>(index)};
    if (record.extras == nullptr || admit(item, *record.extras)) ++sound;
  }
  items_.resize(sound);

  for (; step_ < workers_.size(); ++step_) {
    run_step();
    counters_ += step().counters.size();
  }
  write_survivors();
  arena_.reset();

  // Dead letters are numbered in source order, wherever the batches happened to be cut.
  const std::ranges::subrange failures(outcome_->failures.begin() + failures_before, outcome_->failures.end());
  if (!std::ranges::is_sorted(failures, {}, &detail::Failed::position)) {
    std::ranges::stable_sort(failures, {}, &detail::Failed::position);
  }
}

bool Runner::admit(Item& item, const RecordExtras& extras) {
  if (extras.earlier) {
    --outcome_->ledger.read;
    --outcome_->ledger.pending;
    for (const PathPart& part : parts_of(extras.earlier->rare().path)) {
      const auto splitter = std::ranges::find(chain_.steps, part.step, &Step::name);
      if (splitter != chain_.steps.end() && splitter->splits) continue;
      reject(item, missing_child(fmt::format("the step `{}` no longer splits it", part.step)));
      break;
    }
  } else if (extras.defect) {
    fail(item, Error(*extras.defect));
  }
  return item.verdict == Verdict::none;
}

void Runner::run_step() {
  if (step().output != nullptr) output_ = step().output;
  cursor_ = items_.data();
  end_ = cursor_ + items_.size();
  passed_ = 0;
  passed_mark_ = step_ % 2 == 0 ? Verdict::passed_even : Verdict::passed_odd;
  while (cursor_ != end_) {
    try {
      workers_[step_]->process(*this);
      break;
    } catch (const FatalInStep&) {
      throw;
    } catch (...) {
      if (cursor_ == end_ || has_verdict(*cursor_)) throw;
      reject(*cursor_, classify_current_exception());
      ++cursor_;
    }
  }
  while (workers_[step_]->poll(*this)) {
  }
  gather_survivors();
  input_ = output_;
  destroy_ = input_->destroy;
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
  Outcome::Output& to = outcome_->outputs.front();
  if (to.rows->add_all(items_, *input_)) {
    const std::size_t before = to.origins.size();
    to.origins.resize(before + items_.size());
    std::ranges::transform(items_, to.origins.data() + before,
                           [](const Item& item) { return Outcome::RowOrigin{item.record, item.child}; });
    outcome_->ledger.written += std::ssize(items_);
    if (destroy_ != nullptr) std::ranges::for_each(items_, [&](const Item& item) { release(item); });
  } else {
    for (Item& item : items_) deliver(item, *input_, 0);
  }
  items_.clear();
}

inline void Runner::deliver(Item& item, const ValueType& type, std::size_t output) {
  Outcome::Output& to = outcome_->outputs[output];
  if (Result<> added = add_row(*to.rows, item, type); added) [[likely]] {
    to.origins.push_back({item.record, item.child});
    ++outcome_->ledger.written;
  } else {
    blame(item, nullptr, chain_.outputs[output], type, std::move(added.error()));
  }
  if (item.owned) destroy(type, item.value);
  item.verdict = Verdict::gone;
}

inline Result<> Runner::add_row(Rows& rows, const Item& item, const ValueType& type) const {
  try {
    return rows.add(item.value, type, item.owned);
  } catch (...) {
    return std::unexpected(classify_current_exception());
  }
}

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
  reject(item, std::move(error));
}

void Runner::reject(Item& item, Error&& error) {
  destroy_emitted();
  blame(item, &step(), step().name, *input_, std::move(error));
  release(item);
  item.verdict = Verdict::gone;
}

void Runner::blame(const Item& item, const Step* step, std::string_view name, const ValueType& type, Error&& error) {
  const Retry retry = step != nullptr ? step->retry.over(chain_.retry) : chain_.retry;
  detail::Failed& failed =
      blame_.add({name, retry, {item.record, item.child}, now_}, std::move(error), *chunk_, *outcome_);
  if (item.consumed) {
    failed.element = moved_text;
    failed.element_is_exact = false;
    return;
  }
  // A value that is not owned is the record as it came, which the failure has already.
  if (!item.owned) return;
  static const decltype(Step::describe_input) no_formatter;
  blame_.add_element(failed, item.value, type, step != nullptr ? step->describe_input : no_formatter);
}

void Runner::consume(Item& item) {
  item.consumed = true;
  if (item.owned) return;
  outcome_->consumed_origins.resize(chunk_->records().size());
  outcome_->consumed_origins[item.record] = true;
}

std::size_t Runner::output_named(std::string_view name) const {
  const auto found = std::ranges::find(chain_.outputs, name);
  if (found == chain_.outputs.end())
    fatal(usage_error, fmt::format("the tag `{}` is not declared; add .tag(...) to the composer", name));
  return found - chain_.outputs.begin();
}

void Runner::emit(void* value, const ValueType& type, std::optional<std::size_t> output) {
  emitted_.push_back({value, &type, output});
}

void Runner::split(Item& item) {
  // A retry or a replay stands for one child. Its siblings have their own verdicts.
  std::optional<std::size_t> only;
  if (const detail::Failed* const earlier = earlier_failure_of(item)) {
    const std::vector<PathPart> path = parts_of(earlier->rare().path);
    std::size_t depth = 0;
    for (std::uint32_t child = item.child; child != 0; child = outcome_->children[child].parent) ++depth;
    if (depth < path.size() && (path[depth].step != step().name || path[depth].siblings != emitted_.size())) {
      reject(item, missing_child("the record is not split as it was"));
      return;
    }
    if (depth < path.size()) only = path[depth].index;
  }
  if (emitted_.empty()) {
    filter(item);
    return;
  }
  if (!only) outcome_->ledger.split += std::ssize(emitted_) - 1;
  for (std::size_t index = 0; index < emitted_.size(); ++index) {
    Emitted& emitted = emitted_[index];
    if (only && index != *only) continue;
    Item child{emitted.value, item.record, static_cast<std::uint32_t>(outcome_->children.size()), Verdict::none, true};
    outcome_->children.push_back({item.child, static_cast<std::uint32_t>(step_), static_cast<std::uint32_t>(index),
                                  static_cast<std::uint32_t>(emitted_.size())});
    if (emitted.output) {
      deliver(child, *emitted.type, *emitted.output);
    } else {
      children_.emplace_back(&item, child);
    }
    emitted.value = nullptr;
  }
  destroy_emitted();
  release(item);
  item.verdict = Verdict::gone;
}

/// A retry passed this step before. If a step with a memory, such as one that drops duplicates, turns it down now, the
/// record would be lost in silence. A replay is different: there, today's steps decide.
bool Runner::may_filter(Item& item) {
  const detail::Failed* const earlier = earlier_failure_of(item);
  if (earlier == nullptr || earlier->retry_count < 0) return true;
  const auto steps_so_far = std::span(chain_.steps).first(step_ + 1);
  if (std::ranges::find(steps_so_far, earlier->cause->step, &Step::name) != steps_so_far.end()) return true;
  const std::string pattern =
      fmt::format("this step let it through once, but dropped it on its way to a retry of `{}`", earlier->cause->step);
  reject(item, {Category::poison, "not_repeatable", pattern + ", which had failed with: " + earlier->message, pattern});
  return false;
}

void Runner::route(Item& item, std::size_t output) { deliver(item, *input_, output); }

const detail::Failed* Runner::earlier_failure_of(const Item& item) const {
  const RecordExtras* const extras = records_[item.record].extras;
  return extras != nullptr ? extras->earlier.get() : nullptr;
}

int Runner::attempt_of(const Item& item) const {
  const detail::Failed* const earlier = earlier_failure_of(item);
  return earlier != nullptr ? earlier->retry_count + 2 : 1;
}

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
  items_.clear();
  children_.clear();
}

}  // namespace bycatch
