#pragma once

#include "store/sql/user_query.hpp"
#include "triage/desk.hpp"

namespace bycatch::triage {

/// Runs one SQL statement that only reads. It sees records masked as the desk masks them.
void query(Desk& desk, const std::string& sql, const sql::TakeRow& take);

}  // namespace bycatch::triage
