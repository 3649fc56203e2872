#pragma once

#include "runner/chain.hpp"

namespace bycatch {

/// How many threads a run has, and how much they take at a time. Not thread-safe.
class Sizing {
 public:
  /// With `threads` of 0, it chooses.
  Sizing(const Chain& chain, unsigned threads, const Limits& limits);

  /// Learns from a chunk that went through the steps.
  void note(std::size_t records, Duration took);

  /// Whether a step waits for calls, and has several under way at once.
  bool waits() const { return waits_; }
  unsigned threads() const { return threads_; }
  std::size_t chunk_records() const { return chunk_records_; }
  std::size_t max_jobs() const { return 4UZ * threads_; }
  std::size_t queue_bytes() const { return queue_bytes_; }

 private:
  const bool waits_;
  const unsigned threads_;
  const std::size_t queue_bytes_;
  const std::size_t least_records_;
  std::size_t chunk_records_;
};

}  // namespace bycatch
