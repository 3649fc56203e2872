#include "engine/memory_store.hpp"

#include <utility>

namespace bycatch {

void MemoryStore::commit(Epoch& epoch) {
  for (auto& failures : epoch.failures) {
    for (detail::Failed& failed : failures) {
      const detail::Failed::Rare& rare = failed.rare();
      if (!rare.due_at) {
        if (rare.order_key != 0) held_keys_.insert(rare.order_key);
        keep_(std::move(failed));
      } else if (const Lane lane = lane_of(failed); lane == Lane::ordered) {
        ordered_.try_emplace({rare.order_key, rare.turn, rare.path}, std::move(failed));
      } else {
        lanes_.at(std::to_underlying(lane)).emplace(*rare.due_at, std::move(failed));
      }
    }
  }
}

std::optional<Time> MemoryStore::next_due(Lane lane) {
  const auto& pending = lanes_.at(std::to_underlying(lane));
  return pending.empty() ? std::nullopt : std::optional(pending.begin()->first);
}

void MemoryStore::take_due(Lane lane, Time now, Chunk& chunk) {
  auto& pending = lanes_.at(std::to_underlying(lane));
  while (!pending.empty() && pending.begin()->first <= now && add_pending(chunk, std::move(pending.begin()->second))) {
    pending.erase(pending.begin());
  }
}

void MemoryStore::take_ordered(std::int64_t key, Chunk& chunk) {
  auto next = ordered_.lower_bound({key, INT64_MIN, {}});
  while (next != ordered_.end() && std::get<0>(next->first) == key && add_pending(chunk, std::move(next->second))) {
    next = ordered_.erase(next);
  }
}

}  // namespace bycatch
