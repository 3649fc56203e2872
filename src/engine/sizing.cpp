#include "engine/sizing.hpp"

#include <sched.h>

#include <algorithm>

namespace bycatch {
namespace {

using namespace std::chrono_literals;

/// Long enough to make the cost of a chunk vanish, short enough to share slow work between threads.
constexpr Duration computing_chunk_time = 4ms;
/// Many round trips, since calls thin out at the end of each chunk.
constexpr Duration waiting_chunk_time = 400ms;
constexpr std::size_t max_chunk_records = 8192;
/// While some wait for the last replies to their chunks, the others keep the calls flowing.
constexpr unsigned waiting_threads = 8;

unsigned threads_for(const Chain& chain, unsigned wanted, bool waits) {
  if (chain.order) return 1;
  if (wanted != 0) return wanted;
  cpu_set_t cores;
  const unsigned usable = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return waits ? std::max(usable, waiting_threads) : usable;
}

}  // namespace

Sizing::Sizing(const Chain& chain, unsigned threads, const Limits& limits)
    : waits_(chain.concurrency() > 1),
      threads_(threads_for(chain, threads, waits_)),
      queue_bytes_(limits.memory_bytes / 16),
      least_records_(std::clamp<std::size_t>(chain.concurrency(), 1, max_chunk_records)),
      chunk_records_(std::max(least_records_, 8UZ)) {}

void Sizing::note(std::size_t records, Duration took) {
  // A few retries take a whole round trip, which says nothing of a full chunk.
  if (records == 0 || (waits_ && records < chunk_records_ / 2 && took < waiting_chunk_time)) return;
  const auto ideal =
      static_cast<std::size_t>(records * (waits_ ? waiting_chunk_time : computing_chunk_time) / (took + 1us));
  chunk_records_ = std::clamp(ideal, least_records_, std::min(chunk_records_ * 8, max_chunk_records));
}

}  // namespace bycatch
