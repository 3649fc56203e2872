#pragma once

#include "core/clock.hpp"
#include "runner/causes.hpp"
#include "runner/circuits.hpp"

namespace bycatch {

inline constexpr const char* moved_text = "(moved into a step)";
/// The error type of a pending record that has not failed.
inline constexpr const char* deferred_type = "deferred";

/// A fatal error that names its step already.
class FatalInStep : public Exception {
 public:
  using Exception::Exception;
};

/// Applies a sink's `errors` to an error of its own. True if the record is then to count as filtered.
bool is_skipped(const Step& output, Error& error);

/// Turns an error into a pending retry or a dead letter, and books it. Not thread-safe.
class Blame {
 public:
  struct Charge {
    std::size_t stage;
    Outcome::RowOrigin origin;
    const Chunk& chunk;
    Outcome& outcome;
  };

  /// `circuits` may be null.
  Blame(const Chain& chain, Clock& clock, Circuits* circuits) : chain_(chain), clock_(clock), circuits_(circuits) {}

  /// Starts a batch: `now` is the time of its failures.
  void begin(Time now) {
    now_ = now;
    shared_for_ = nullptr;
  }
  /// Throws if the error is fatal.
  detail::Failed& add(const Charge& charge, Error&& error);
  /// Makes the record pending, with no attempt spent.
  void defer(const Charge& charge, Duration delay);
  /// Notes what the step or the sink received. `formatter` may be empty.
  void add_element(detail::Failed& failed, const void* value, const ValueType& type,
                   const std::function<std::string(const void*)>& formatter) const;

 private:
  /// All but the cause. It has the retry count of before.
  detail::Failed& describe(const Charge& charge);
  void make_pending(const Charge& charge, Duration wait, detail::Failed& failed);
  void keep_bytes(const Record& record, bool is_child, detail::Failed& failed);
  /// Counts the attempt, if it counts, and gives the wait for the next one, if there is to be one.
  std::optional<Duration> wait_after(std::size_t stage, const Error& error, detail::Failed& failed);

  const Chain& chain_;
  Clock& clock_;
  Circuits* circuits_;
  Time now_{};
  Causes causes_;
  const Record* shared_for_ = nullptr;
  detail::Failed shared_;  ///< Holds the bytes that the failed children of that record share.
};

}  // namespace bycatch
