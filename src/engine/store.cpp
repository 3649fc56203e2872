#include "engine/store.hpp"

namespace bycatch {

std::string_view name_of(RunState state) {
  switch (state) {
    case RunState::running: return "running";
    case RunState::finished: return "finished";
    case RunState::drained: return "drained";
    case RunState::cancelled: return "cancelled";
    case RunState::paused: return "paused";
    case RunState::failed: return "failed";
  }
  std::unreachable();
}

Lane lane_of(const detail::Failed& pending) {
  if (pending.rare().order_key != 0) return Lane::ordered;
  return pending.retry_count < 0 ? Lane::untried : Lane::retry;
}

bool add_pending(Chunk& chunk, detail::Failed&& pending) {
  if (chunk.records().empty()) {
    chunk.set_stream(pending.stream);
  } else if (chunk.full() || (chunk.stream() != pending.stream && *chunk.stream() != *pending.stream)) {
    return false;
  }
  std::string bytes = std::move(pending.raw);
  if (const auto& blob = pending.rare().blob) blob->read([&](std::string_view piece) { bytes += piece; });
  const auto earlier = std::make_shared<const detail::Failed>(std::move(pending));
  chunk.add(bytes, earlier->position,
            RecordExtras{.envelope = earlier->rare().envelope, .blob = earlier->rare().blob, .earlier = earlier});
  return true;
}

}  // namespace bycatch
