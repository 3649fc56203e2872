#pragma once

// What may be said of a fatal error. Its message can quote a record; its pattern, where it has one, does not.

#include "runner/chain.hpp"

namespace bycatch::host {

/// If the error is a stage's, gives it a pattern that names the stage.
Error with_stage_pattern(Error error, const Chain& chain);

/// For logs, alerts and `status`.
inline const std::string& without_values(const Error& error) {
  return error.pattern.empty() ? error.message : error.pattern;
}

}  // namespace bycatch::host
