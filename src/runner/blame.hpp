#pragma once

#include "runner/causes.hpp"
#include "runner/chain.hpp"

namespace bycatch {

inline constexpr const char* moved_text = "(moved into a step)";

/// Turns an error into a pending retry or a dead letter, and books it. Not thread-safe.
class Blame {
 public:
  struct Charge {
    std::string_view step;
    const Retry& retry;
    Outcome::RowOrigin origin;
    Time now;
  };

  explicit Blame(const Chain& chain) : chain_(chain) {}

  /// Throws if the error is fatal.
  detail::Failed& add(const Charge& charge, Error&& error, const Chunk& chunk, Outcome& outcome);
  /// Forgets the last chunk.
  void reset() { shared_for_ = nullptr; }

 private:
  void keep_bytes(const Record& record, bool is_child, detail::Failed& failed);
  std::string path_of(std::uint32_t child, const Outcome& outcome) const;

  const Chain& chain_;
  Causes causes_;
  const Record* shared_for_ = nullptr;
  detail::Failed shared_;  ///< Holds the bytes that the failed children of that record share.
};

/// A step that a failure's path names, and that the chain no longer has.
std::optional<std::string> lost_step(std::string_view path, const Chain& chain);
/// In a failure's path, the index of the child that `step` made.
std::optional<std::size_t> child_index(std::string_view path, std::string_view step);

}  // namespace bycatch
