#pragma once

#include "store/sql/user_query.hpp"

namespace bycatch::sqlite {

/// Runs one statement that a user wrote, on a connection of its own that can change nothing and open no other file.
/// With `masked`, a record's values can be reached through that alone. Bad SQL is a usage error.
void run_user_query(const std::string& store_path, const std::string& sql, const sql::MaskedColumn& masked,
                    const sql::TakeRow& take);

}  // namespace bycatch::sqlite
