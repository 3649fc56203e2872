#pragma once

// The key `dead_letters`.

#include "config/sections.hpp"
#include "triage/keeper.hpp"

namespace bycatch::config {

Option dead_letters_option(const Registry& registry);
/// Of a validated file.
triage::LetterPolicy letter_policy(const Site& site, const Registry& registry);

/// The fields to redact, each with its aliases, from a file that may be wrong in any way. Where it cannot tell which
/// they are, they are `triage::every_field`.
sql::Redactions redactions_of(const Setting& root);

}  // namespace bycatch::config
