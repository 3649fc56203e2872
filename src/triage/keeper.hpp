#pragma once

#include "engine/engine.hpp"
#include "store/sql/run_settings.hpp"
#include "triage/forward/target.hpp"

namespace bycatch::triage {

/// The key `dead_letters` of a pipeline file.
struct LetterPolicy {
  sql::Redactions redactions;
  std::vector<ForwardTarget> forwards;
  std::optional<Duration> retention;  ///< Of resolved letters.
};

/// What carries out the policy beside a run.
Companion::Start keeper_of(LetterPolicy policy);

/// Notes in the store what commands need to know of the policy.
void save_policy(sql::Database& database, const LetterPolicy& policy, const Limits& limits);

}  // namespace bycatch::triage
