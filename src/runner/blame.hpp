#pragma once

#include "runner/causes.hpp"
#include "runner/chain.hpp"

namespace bycatch {

inline constexpr const char* moved_text = "(moved into a step)";

/// A fatal error that names its step already.
class FatalInStep : public Exception {
 public:
  using Exception::Exception;
};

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
  /// Notes what the step or the sink received. `formatter` may be empty.
  void add_element(detail::Failed& failed, const void* value, const ValueType& type,
                   const std::function<std::string(const void*)>& formatter) const;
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

/// One line of a failure's path.
struct PathPart {
  std::size_t index = 0;
  std::size_t siblings = 0;
  std::string_view step;
};
std::vector<PathPart> parts_of(std::string_view path);

}  // namespace bycatch
