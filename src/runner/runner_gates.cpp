// The part of the runner that decides whether an item may go on: past an open breaker, a sibling that waits, or its own
// history of crashes and retries.

#include "core/hash.hpp"
#include "runner/identity.hpp"
#include "runner/runner.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bycatch {
namespace {

constexpr Duration slow_call_recheck = std::chrono::milliseconds(250);

}  // namespace

/// A suspect has a batch to itself, so that no neighbour can be taken for it. So has a tombstone, which passes no step
/// and would otherwise overtake.
std::size_t Runner::batch_end(std::size_t first, std::size_t wanted) const {
  const std::size_t end = std::min(first + wanted, chunk_->records().size());
  if (errand_->suspects.empty() && !chunk_->may_have_empty_records()) return end;
  for (std::size_t index = first; index < end; ++index) {
    if (is_tombstone(records_[index]) ||
        std::ranges::count(errand_->suspects, records_[index].position, &Suspect::position) > 0)
      return std::max(index, first + 1);
  }
  return end;
}

bool Runner::admit(Item& item, const RecordExtras& extras) {
  if (extras.earlier) {
    --outcome_->ledger.read;
    --outcome_->ledger.pending;
  }
  if (is_tombstone(record_of(item))) {
    const char* const message = "the message is a tombstone, which only a pipeline with one Kafka sink passes on";
    const char* const unordered = "the message is a tombstone, and `order.key` needs a value; order by `meta.key`";
    if (chain_.outputs.size() != 1 || !chain_.outputs.front().takes_tombstones) {
      fail(item, {Category::validation, "tombstone", message, message});
    } else if (!outcome_->turns.empty() && outcome_->turns[item.record].key == 0) {
      fail(item, {Category::validation, "tombstone", unordered, unordered});
    } else {
      deliver(item, *input_, 0);
    }
    return false;
  }
  if (!extras.earlier) {
    if (extras.defect) fail(item, Error(*extras.defect));
    return item.verdict == Item::Verdict::none;
  }
  const detail::Failed& earlier = *extras.earlier;
  for (const PathPart& part : parts_of(earlier.rare().path)) {
    const auto splitter = std::ranges::find(chain_.steps, part.step, &Step::name);
    if (splitter != chain_.steps.end() && splitter->splits) continue;
    reject(item, missing_child(fmt::format("the step `{}` no longer splits it", part.step)));
    return false;
  }
  const std::optional<std::size_t> stage = chain_.stage_named(earlier.cause->step);
  if (earlier.cause->type != deferred_type || !stage || !workers_[*stage] ||
      !workers_[*stage]->is_waiting_for(key_at(earlier.cause->step, item, earlier.rare().path))) {
    return !revive(item, earlier);
  }
  blame_.defer({*stage, {item.record, 0}, *chunk_, *outcome_}, slow_call_recheck);
  return false;
}

void Runner::screen_items() {
  is_probing_ = false;
  const bool is_open = crew_ != nullptr && workers_[stage_] && crew_->circuits.is_open(stage_);
  if (!is_open && errand_->suspects.empty() && first_failed_child_.empty()) [[likely]]
    return;

  for (Item& item : items_) {
    const auto guilty = std::ranges::find_if(errand_->suspects, [&](const Suspect& suspect) {
      return suspect.verdict && suspect.position == record_of(item).position && suspect.stage == hash_of(step().name) &&
             suspect.child == child_hash(item.child, *outcome_) &&
             suspect.record == record_hash(stream(), record_of(item));
    });
    if (guilty != errand_->suspects.end()) {
      reject(item, Error(*guilty->verdict));
    } else if (waits_for_sibling(item)) {
      defer(item, {});
    }
  }
  const auto is_gone = [](const Item& item) { return item.verdict == Item::Verdict::gone; };
  std::erase_if(items_, is_gone);
  if (!is_open || items_.empty()) return;

  // The last items are the furthest from the records that opened the breaker. With `order`, they must not overtake.
  is_probing_ = errand_->probes > 0 && crew_->circuits.take_probe(stage_);
  const std::size_t probes = is_probing_ ? std::min(errand_->probes, items_.size()) : 0;
  for (Item& item : chain_.order ? std::span(items_).subspan(probes) : std::span(items_).first(items_.size() - probes))
    defer(item, {});
  std::erase_if(items_, is_gone);
}

bool Runner::waits_for_sibling(const Item& item) const {
  const auto failed = first_failed_child_.find(item.record);
  return failed != first_failed_child_.end() && path_of(item.child, *outcome_, chain_) > failed->second;
}

/// A retry passed this step before. If a step with a memory, such as one that drops duplicates, turns it down now, the
/// record would be lost in silence. A replay is different: there, today's steps decide.
bool Runner::may_filter(Item& item) {
  const detail::Failed* const earlier = earlier_failure_of(item);
  if (earlier == nullptr || (earlier->retry_count < 0 && earlier->rare().letter_id != 0)) return true;
  const bool runs_users_code = step().runs_users_code();
  if (!runs_users_code || chain_.stage_named(earlier->cause->step).value_or(0) <= stage_) return true;
  const std::string pattern =
      fmt::format("this step let it through once, but dropped it on its way to a retry of `{}`", earlier->cause->step);
  reject(item, {Category::poison, "not_repeatable", pattern + ", which had failed with: " + earlier->message, pattern});
  return false;
}

Batch::Patience Runner::patience() const {
  if (crew_ == nullptr) return Patience::endless;
  if (crew_->review_patience) crew_->review_patience();
  const Patience of_run = crew_->patience;
  const bool would_send = of_run == Patience::usual || of_run == Patience::endless;
  return would_send && !is_probing_ && crew_->circuits.is_open(stage_) ? Patience::send_no_more : of_run;
}

std::string Runner::key_of(const Item& item) const {
  return key_at(step().name, item, path_of(item.child, *outcome_, chain_));
}
std::string Runner::id_of(const Item& item) const { return key_at({}, item, path_of(item.child, *outcome_, chain_)); }

std::string Runner::key_at(std::string_view step, const Item& item, std::string_view path) const {
  // A dry run's calls must not be taken for repeats of an earlier one's.
  const std::string scope = crew_ != nullptr && !crew_->store_id.empty() ? crew_->store_id : hex_of(chain_.seed);
  return key_for(fmt::format("{} {}", scope, step), stream(), record_of(item), path);
}

const detail::Failed* Runner::earlier_failure_of(const Item& item) const {
  const RecordExtras* const extras = records_[item.record].extras;
  return extras != nullptr ? extras->earlier.get() : nullptr;
}

int Runner::attempt_of(const Item& item) const {
  const detail::Failed* const earlier = earlier_failure_of(item);
  return earlier != nullptr ? earlier->retry_count + 2 : 1;
}

// The cursor is a plain pointer, since an atomic one would slow every step's loop. A stale value does no harm here.
[[gnu::no_sanitize_thread]] std::uint64_t Runner::footprint() const {
  const std::uint64_t call = watched_call_.load(std::memory_order_relaxed);
  const Item* const cursor = static_cast<Item* const volatile&>(cursor_);
  return call == 0 || cursor == end_ ? 0 : (call << 32U) + reinterpret_cast<std::uintptr_t>(cursor);
}

std::optional<Suspect> Runner::current_item() const {
  if (footprint() == 0) return std::nullopt;
  const Record& record = record_of(*cursor_);
  return Suspect{record_hash(stream(), record), child_hash(cursor_->child, *outcome_), hash_of(step().name),
                 record.position};
}

}  // namespace bycatch
