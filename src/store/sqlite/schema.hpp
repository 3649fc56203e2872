#pragma once

#include "store/sql/schema.hpp"
#include "store/sqlite/database.hpp"

namespace bycatch::sqlite {

extern const sql::ViewDialect view_dialect;

/// Whether the database holds a store; false if it is empty. It refuses anything else, and changes nothing.
bool has_schema(Database& database);
void create_schema(Database& database, std::string_view pipeline_name);
/// Gives a store its name and a new id.
void add_pipeline_row(Database& database, std::string_view pipeline_name);

}  // namespace bycatch::sqlite
