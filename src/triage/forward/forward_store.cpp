#include "triage/forward/forward_store.hpp"

#include "core/text.hpp"

#include <fmt/format.h>

namespace bycatch::triage {
namespace {

/// The position of what is sent next in place of a copy that failed, if anything is.
std::optional<std::int64_t> successor_of(const detail::Failed& copy) {
  CopyId id = CopyId::at(copy.position);
  if (copy.rare().due_at) return copy.position;
  return std::exchange(id.is_brief, true) ? std::nullopt : std::optional(id.position());
}

}  // namespace

ForwardStore::ForwardStore(Desk& desk, const ForwardTarget& target)
    : desk_(desk), target_(target), state_(sql::load_forward(desk.database(), target.name)) {}

Snapshot ForwardStore::load() {
  const Epoch& last = state_.committed;
  return {.epoch = {sql::store_id(desk_.database()) + "/" + target_.name, last.number},
          .checkpoints = last.checkpoints,
          .sink_states = last.sink_states};
}

Epoch ForwardStore::state_after(const Epoch& epoch) const {
  const Epoch& last = state_.committed;
  Epoch next{.number = epoch.number,
             .checkpoints = epoch.checkpoints.empty() ? last.checkpoints : epoch.checkpoints,
             .sink_states = epoch.sink_states};
  std::set<std::int64_t> owed;
  for (const Epoch::Retried& copy : last.retried) owed.insert(copy.pending_id);
  for (const Epoch::Retried& copy : epoch.retried) owed.erase(copy.pending_id);
  for (const auto& failures : epoch.failures) {
    for (const detail::Failed& copy : failures) {
      if (const auto position = successor_of(copy)) owed.insert(*position);
    }
  }
  for (const std::int64_t position : owed) next.retried.push_back({position});
  return next;
}

void ForwardStore::commit(Epoch& epoch) {
  state_.committed = state_.prepared ? *std::exchange(state_.prepared, {}) : state_after(epoch);
  const ForwardCursor cursor = ForwardCursor::of(state_.committed.checkpoints);
  state_.letters_done =
      owes_copies() ? CopyId::at(state_.committed.retried.front().pending_id).letter - 1 : cursor.letter;
  state_.resolutions_done = target_.with_resolutions ? cursor.resolution : INT64_MAX;
  sql::save_forward(desk_.database(), target_.name, state_);

  std::int64_t given_up = 0;
  std::string first;
  for (auto& failures : epoch.failures) {
    for (detail::Failed& copy : failures) {
      if (const auto position = successor_of(copy)) {
        copy.rare().due_at ? queue(std::move(copy)) : queue_again(*position);
      } else if (given_up++ == 0) {
        first = fmt::format("letter {}: {}", CopyId::at(copy.position).letter, copy.cause->pattern);
      }
    }
  }
  if (given_up > 0)
    desk_.options().notify(fmt::format("it refused {} even in brief ({})", count_text(given_up, "letter"), first));
}

void ForwardStore::prepare(const Epoch& epoch) {
  state_.prepared = state_after(epoch);
  sql::save_forward(desk_.database(), target_.name, state_);
}

void ForwardStore::abandon_prepared() {
  state_.prepared.reset();
  sql::save_forward(desk_.database(), target_.name, state_);
}

void ForwardStore::begin_run(Time /*latest*/, bool /*keeps_order*/) {
  const std::vector<Epoch::Retried> owed = state_.committed.retried;
  for (const Epoch::Retried& copy : owed) queue_again(copy.pending_id);
}

void ForwardStore::queue_again(std::int64_t position) {
  const CopyId id = CopyId::at(position);
  std::optional<Letter> letter = desk_.find(id.letter);
  // It can have been purged only while this target was not in the pipeline file.
  if (!letter) {
    std::erase_if(state_.committed.retried, [&](const Epoch::Retried& copy) { return copy.pending_id == position; });
    return;
  }
  detail::Failed copy;
  copy.cause = letter->failed.cause;
  copy.stream = Chunk().stream();
  copy.raw = copy_of(std::move(*letter), id, target_, desk_);
  copy.position = position;
  copy.retry_count = -1;
  copy.first_seen_at = Clock().now();
  copy.edit_rare().due_at = Time();
  queue(std::move(copy));
}

void ForwardStore::queue(detail::Failed copy) {
  copy.edit_rare().pending_id = copy.position;
  copy.element.reset();
  Epoch carrier;
  carrier.failures.emplace_back().push_back(std::move(copy));
  waiting_.commit(carrier);
}

}  // namespace bycatch::triage
