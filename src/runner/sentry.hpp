#pragma once

#include <bycatch/source.hpp>

namespace bycatch {

class Runner;

/// A record that was in a step when the process crashed or hung.
struct Suspect {
  std::uint64_t record = 0;  ///< Its `record_hash`.
  std::uint64_t child = 0;   ///< The item's `child_hash`.
  std::uint64_t stage = 0;   ///< A hash of the step's name.
  std::int64_t position = 0;
  /// Set once it has done so often enough. It then fails with this, in place of entering the step.
  std::optional<Error> verdict{};
};

/// Watches workers for records that take the process down, and remembers those for the next process. Thread-safe.
class Sentry {
 public:
  virtual ~Sentry() = default;

  /// Watches the calling thread, for as long as the result lives.
  virtual std::shared_ptr<void> watch(const Runner& runner) = 0;
  /// The calling thread starts on this chunk, or with null, has finished.
  virtual void note_chunk(const Chunk* chunk) = 0;
  virtual std::vector<Suspect> suspects_in(const Chunk& chunk) = 0;
  /// Their outcomes are committed.
  virtual void forget(const std::vector<Suspect>& suspects) = 0;
  /// Calls `read`, and keeps a crash on another thread from cutting it short.
  virtual void shield(const std::function<void()>& read) = 0;
};

}  // namespace bycatch
