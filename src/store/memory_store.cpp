#include "store/memory_store.hpp"

namespace bycatch {

void MemoryStore::commit(Epoch& epoch) {
  for (auto& failures : epoch.failures) {
    for (detail::Failed& failed : failures) {
      if (const auto due_at = failed.rare().due_at) {
        pending_.emplace(*due_at, std::move(failed));
      } else {
        keep_(std::move(failed));
      }
    }
  }
}

std::optional<Time> MemoryStore::next_due() {
  return pending_.empty() ? std::nullopt : std::optional(pending_.begin()->first);
}

void MemoryStore::take_due(Time now, Chunk& chunk) {
  while (!pending_.empty() && pending_.begin()->first <= now &&
         add_pending(chunk, std::move(pending_.begin()->second))) {
    pending_.erase(pending_.begin());
  }
}

}  // namespace bycatch
