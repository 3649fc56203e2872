#pragma once

#include <bycatch/time.hpp>

#include <algorithm>
#include <array>
#include <optional>

namespace bycatch::http {

/// How long the latest calls took. Not thread-safe.
class Latencies {
 public:
  void note(Duration took) { recent_[noted_++ % recent_.size()] = took; }

  /// A call that has taken longer is a straggler. Empty until there is something to compare with. It follows the
  /// median, which the stragglers themselves do not move.
  std::optional<Duration> straggler_limit() const {
    if (noted_ == 0) return std::nullopt;
    auto sorted = recent_;
    const std::size_t count = std::min(noted_, sorted.size());
    std::nth_element(sorted.begin(), sorted.begin() + count / 2, sorted.begin() + count);
    return std::max<Duration>(std::chrono::seconds(1), 5 * sorted[count / 2]);
  }

 private:
  std::array<Duration, 31> recent_{};
  std::size_t noted_ = 0;
};

}  // namespace bycatch::http
