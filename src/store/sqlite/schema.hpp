#pragma once

#include "store/sqlite/database.hpp"

namespace bycatch::sqlite {

inline constexpr int format_version = 1;

/// Whether the database holds a store; false if it is empty. It refuses anything else, and changes nothing.
bool has_schema(Database& database);
void create_schema(Database& database, std::string_view pipeline_name);
/// The SELECT behind `dead_letter_queue`. Given a function's name, each column that may hold a record's values is that
/// function of the letter's id and the column's name.
std::string letter_view(std::string_view masking_function = {});

}  // namespace bycatch::sqlite
