#pragma once

#include "engine/engine.hpp"
#include "triage/desk.hpp"

namespace bycatch::triage {

/// Letters that failed alike.
struct FailureCount {
  std::shared_ptr<const detail::Cause> cause;  ///< Masked.
  std::int64_t count = 0;
  std::int64_t example_id = 0;
  std::string example_message{};  ///< Masked.
};

struct DryReplay {
  std::int64_t selected = 0;
  std::int64_t would_fix = 0;  ///< They pass every step that was checked.
  std::int64_t unchecked = 0;  ///< Those of them that then reach a step or a sink that was not.
  std::int64_t would_fail = 0;
  std::int64_t too_large = 0;          ///< A replay would leave them out. They are not among the selected.
  std::vector<FailureCount> failures;  ///< Commonest first.
  /// The first step that reaches outside, all after it, and the sinks that send each record.
  std::vector<std::string> unchecked_steps;
};

/// Runs the pipeline's steps on the letters. It writes nothing, and calls nothing outside.
DryReplay dry_replay(Desk& desk, const Filter& filter, const Pipeline& pipeline);

}  // namespace bycatch::triage
