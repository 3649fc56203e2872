#pragma once

#include "store/sqlite/database.hpp"

namespace bycatch::sqlite {

inline constexpr int format_version = 1;

/// Whether the database holds a store; false if it is empty. It refuses anything else, and changes nothing.
bool has_schema(Database& database);
void create_schema(Database& database, std::string_view pipeline_name);

}  // namespace bycatch::sqlite
