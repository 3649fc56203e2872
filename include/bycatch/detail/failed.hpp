#pragma once

#include <bycatch/record.hpp>
#include <bycatch/time.hpp>

namespace bycatch::detail {

/// What failures of one kind share. It holds no record's values.
struct Cause {
  std::string step;
  Category category = Category::poison;
  std::string reason;
  std::string type;
  std::string pattern;
  std::string trace;
  std::string group;  ///< A fingerprint of step, type and pattern.
};

/// A record that failed: a dead letter or, with `due_at`, a pending retry.
struct Failed {
  /// What most failures do without.
  struct Rare {
    std::shared_ptr<const Envelope> envelope{};
    std::shared_ptr<const Blob> blob{};  ///< In place of `raw`.
    /// Which child of the record failed: a line `INDEX COUNT:STEP`, or `INDEX COUNT HASH:STEP`, for each step that
    /// split it. Siblings' paths sort in order.
    std::string path{};
    std::optional<std::string> origin_text{};    ///< Where it differs from `raw`.
    std::optional<std::string> element_bytes{};  ///< Where they differ from `element`.
    std::optional<Time> due_at{};
    std::int64_t pending_id = 0;  ///< Of one that was read from the store.
    std::int64_t letter_id = 0;   ///< The dead letter that is being replayed.
    /// With `order`: a hash of the record's key, and never 0. A dead letter has it only if it holds that key.
    std::int64_t order_key = 0;
    std::int64_t turn = 0;  ///< Its place among the pending records of that key.
  };

  std::shared_ptr<const Cause> cause;
  std::shared_ptr<const Stream> stream;
  std::string message;
  std::string raw;
  std::optional<std::string> element;  ///< What the step received, as text, where that differs from the origin.
  std::int64_t position = 0;
  int retry_count = 0;  ///< -1 for a pending record that has spent no attempt.
  // False where a value has no bytes, and its text stands in for them.
  bool raw_is_exact = true;
  bool element_is_exact = true;
  Time first_seen_at{};
  Time failed_at{};

  const Rare& rare() const { return rare_ ? *rare_ : nothing_rare; }
  Rare& edit_rare();

 private:
  static const Rare nothing_rare;
  std::shared_ptr<Rare> rare_;
};

}  // namespace bycatch::detail
