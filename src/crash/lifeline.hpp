#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace bycatch::crash {

/// Memory that a supervisor shares with its child, and that outlives the child.
struct Lifeline {
  /// What one worker is busy with. For naming suspects; it blames no record.
  struct Slot {
    std::atomic<bool> is_busy;
    std::array<char, 200> topic;
    std::int64_t first_position;
    std::int64_t last_position;
  };

  std::atomic<std::uint8_t> stop;  ///< The strongest `Controls::Stop` that either side has heard of.
  std::atomic<bool> is_marked;     ///< The child marked a record as it died.
  std::array<Slot, 64> slots;
};

}  // namespace bycatch::crash
