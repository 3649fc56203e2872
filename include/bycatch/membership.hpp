#pragma once

#include <bycatch/source.hpp>

namespace bycatch {

/// A queue has no partitions, so each copy takes a seat, which owns its retries as a partition would. A seat is named
/// by the queue, this mark and a number. A record is the same one at whichever seat it arrives.
inline constexpr char seat_mark = '\x1F';

/// The partitions that one copy of a pipeline works on.
struct Assignment {
  std::vector<std::string> partitions;
  /// True for one copy of the group. It also does what belongs to no partition, such as replays and forwarding.
  bool leads = true;
  bool is_whole = true;  ///< No other copy has any partition.
};

/// For a source that shares its partitions out among copies of the pipeline. Each assignment is a run of its own: the
/// source is opened on the checkpoints of its partitions, and all that was read is committed before the next.
///
/// Thread safety: `has_changed` and `health` are called from any thread, at any time.
class Membership {
 public:
  struct Health {
    std::int64_t lag = 0;   ///< Records in the assigned partitions that are not committed yet.
    std::string trouble{};  ///< Why the group cannot be reached, if so.
  };

  virtual ~Membership() = default;

  /// Joins the group if need be, and lets go of what it has asked to have back. Empty if the group has not settled
  /// within about 100 ms.
  virtual std::optional<Assignment> next_assignment(const Context& context) = 0;
  /// Whether the last assignment no longer holds.
  virtual bool has_changed() const = 0;
  virtual Health health() const = 0;
  virtual void leave() noexcept = 0;
  /// For `bycatch reset`: whether the group keeps positions of its own, and dropping them.
  virtual bool keeps_positions() const { return false; }
  virtual void forget_positions() {}
};

}  // namespace bycatch
