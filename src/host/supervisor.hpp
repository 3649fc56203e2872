#pragma once

#include "crash/lifeline.hpp"
#include "host/host.hpp"

namespace bycatch::host {

/// What a supervised child is given.
struct Supervision {
  crash::Lifeline& lifeline;
  /// What the last child handed over before it died.
  std::optional<Report> so_far;
  std::function<void(const Report&)> hand_over;
};

struct Supervised {
  Report report;
  bool is_childs_own = false;  ///< If not, the supervisor gave up, and the report says why.
};

/// Calls `shift` in a forked child, and again in a new one whenever the child dies with no result. It also holds a
/// drain and a cancel to their time limits.
Supervised supervise(const Pipeline& pipeline, const Options& options,
                     const std::function<Report(const Supervision*)>& shift);

}  // namespace bycatch::host
