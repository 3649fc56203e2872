// The part of the runner that splits records, and finds one child again for a retry or a replay.

#include "core/hash.hpp"
#include "runner/identity.hpp"
#include "runner/runner.hpp"

#include <algorithm>

namespace bycatch {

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
    if (depth < path.size()) only = find_emitted(path[depth]);
    if (depth < path.size() && !only) return reject(item, missing_child("the record is not split as it was"));
  }
  if (emitted_.empty()) return filter(item);
  ++splits_;
  if (!only) outcome_->ledger.split += std::ssize(emitted_) - 1;
  const bool keeps_bytes = chain_.keeps_children_of(stage_);
  for (std::size_t index = only.value_or(0); index < (only ? *only + 1 : emitted_.size()); ++index) {
    Emitted& emitted = emitted_[index];
    Item child{emitted.value, item.record, static_cast<std::uint32_t>(outcome_->children.size()), Item::Verdict::none,
               true};
    Outcome::Child& link = outcome_->children.emplace_back(item.child, stage_, index, emitted_.size());
    if (keeps_bytes) link.hash = hash_of(link.bytes = emitted.type->encode(emitted.value)) | 1U;
    if (emitted.output) {
      deliver(child, *emitted.type, *emitted.output);
    } else {
      children_.emplace_back(&item, child);
    }
    emitted.value = nullptr;
  }
  destroy_emitted();
  release(item);
  item.verdict = Item::Verdict::gone;
}

std::optional<std::size_t> Runner::find_emitted(const PathPart& part) const {
  if (part.step != step().name) return std::nullopt;
  if (part.hash == 0) return part.siblings == emitted_.size() ? std::optional(part.index) : std::nullopt;
  for (std::size_t tried = 0; tried < emitted_.size(); ++tried) {
    const std::size_t index = (part.index + tried) % emitted_.size();
    if ((hash_of(emitted_[index].type->encode(emitted_[index].value)) | 1U) == part.hash) return index;
  }
  return std::nullopt;
}

bool Runner::revive(const Item& item, const detail::Failed& pending) {
  const std::optional<std::string_view> bytes = kept_child(pending);
  if (!bytes) return false;
  const std::vector<PathPart> path = parts_of(pending.rare().path);
  const std::size_t splitter = chain_.stage_named(path.back().step).value();
  if (chain_.steps[splitter].revive_child == nullptr) return false;
  std::uint32_t child = 0;
  for (const PathPart& part : path) {
    outcome_->children.emplace_back(child, chain_.stage_named(part.step).value(), part.index, part.siblings, part.hash);
    child = static_cast<std::uint32_t>(outcome_->children.size() - 1);
  }
  revived_.emplace_back(splitter, Item{chain_.steps[splitter].revive_child(*bytes, arena_), item.record, child,
                                       Item::Verdict::none, true});
  return true;
}

void Runner::add_revived() {
  const auto before = std::ssize(items_);
  for (const auto& [splitter, item] : revived_) {
    if (splitter == stage_) items_.push_back(item);
  }
  std::ranges::inplace_merge(items_, items_.begin() + before, {}, &Item::record);
}

}  // namespace bycatch
