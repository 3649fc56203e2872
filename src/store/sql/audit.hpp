#pragma once

#include "core/audit.hpp"
#include "store/sql/database.hpp"

namespace bycatch::sql {

/// Checks the ledger, the letters, their indexes and the pending records against each other, as of one commit.
void audit_store(Database& database, Findings& findings);

}  // namespace bycatch::sql
