#pragma once

#include "triage/desk.hpp"
#include "triage/forward/target.hpp"

namespace bycatch::triage {

/// Names one copy of a letter. It travels through the engine as a record's position.
struct CopyId {
  std::int64_t letter = 0;
  bool is_resolution = false;
  bool is_brief = false;  ///< The target refused the usual copy.

  static CopyId at(std::int64_t position) { return {position / 4, (position & 2) != 0, (position & 1) != 0}; }
  std::int64_t position() const { return letter * 4 + (is_resolution ? 2 : 0) + (is_brief ? 1 : 0); }
};

/// The ids of the last letter and the last resolution that were handed out. It travels as a checkpoint.
struct ForwardCursor {
  std::int64_t letter = 0;
  std::int64_t resolution = 0;

  static ForwardCursor of(const Checkpoints& checkpoints);
  std::string text() const;
  bool operator==(const ForwardCursor&) const = default;
};

/// The JSON that a target gets for a letter, which must be masked already.
std::string copy_of(Letter letter, CopyId id, const ForwardTarget& target, const Desk& desk);

/// The copies that a target is owed, as records: letters in the order of their ids, and each resolution after its
/// letter.
class CopySource final : public Source {
 public:
  /// Once `is_last_call` is set, it ends when it has caught up.
  CopySource(Desk& desk, const ForwardTarget& target, const std::atomic<bool>& is_last_call)
      : desk_(desk), target_(target), is_last_call_(is_last_call) {}

  void open(const Context& /*context*/, const Checkpoints& checkpoints) override {
    cursor_ = ForwardCursor::of(checkpoints);
  }
  Status read(Chunk& chunk) override;
  bool is_endless() const override { return true; }

 private:
  void add(Letter& letter, bool is_resolution, Chunk& chunk);
  /// A letter's first category decides, so that a replay cannot move it from one target's view to another's.
  Bits owed(std::int64_t block, Bits bits);
  void read_letters(std::int64_t last_id, Chunk& chunk);
  void read_resolutions(std::int64_t last_id, Chunk& chunk);

  Desk& desk_;
  const ForwardTarget& target_;
  const std::atomic<bool>& is_last_call_;
  ForwardCursor cursor_;
};

}  // namespace bycatch::triage
