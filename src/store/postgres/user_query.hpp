#pragma once

#include "store/sql/user_query.hpp"

namespace bycatch::postgres {

/// Runs one query that a user wrote, in a read-only transaction of its own. With `masked`, it can read only a temporary
/// copy of `dead_letter_queue`, which is filled through that. Bad SQL is a usage error.
void run_user_query(const std::string& url, std::string_view pipeline_name, const std::string& text,
                    const sql::MaskedColumn& masked, const sql::TakeRow& take);

}  // namespace bycatch::postgres
