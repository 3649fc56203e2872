#pragma once

#include "store/postgres/database.hpp"
#include "store/sql/schema.hpp"

namespace bycatch::postgres {

extern const sql::ViewDialect view_dialect;

/// Whether the schema holds a store. It refuses one of another format.
bool has_schema(Database& database);
/// Unless it exists. Several copies may do so at once.
void create_schema(Database& database, std::string_view pipeline_name);
/// Makes it a new store, unless a copy runs. The tables stay, and so do grants and the views that users built on them.
void empty_schema(Database& database);

/// One copy of a pipeline. Its id outlasts its connections and processes.
struct Copy {
  std::string id;
  std::string label;  ///< For people: its machine and process.
};
/// The label of a copy that runs, on any machine.
std::optional<std::string> running_copy(sql::Database& database);
/// Until the session ends or lets go of its advisory locks, the view `living` has this row of `copies` or `writers`.
void show_life(Database& database, std::int64_t number);

}  // namespace bycatch::postgres
