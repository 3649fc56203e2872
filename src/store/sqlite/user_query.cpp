#include "store/sqlite/user_query.hpp"

#include "core/text.hpp"
#include "store/sqlite/schema.hpp"

#include <bycatch/error.hpp>

#include <sqlite3.h>

#include <algorithm>
#include <array>

namespace bycatch::sqlite {
namespace {

using sql::Cell;
using sql::MaskedColumn;
using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

/// A list of what is allowed, so that a table or column that is added later is closed.
bool is_free_of_values(std::string_view table, std::string_view column) {
  // No column is named where only rows are counted.
  if (column.empty()) return true;
  if (table == "dead_letters")
    return is_among(column, {"id", "cause_id", "stream_id", "position", "retry_count", "first_seen_at", "failed_at"});
  if (table == "causes") return is_among(column, {"id", "fingerprint", "category", "reason", "step", "error_type"});
  if (table == "streams") return is_among(column, {"id", "topic", "number"});
  if (table == "edits") return is_among(column, {"letter_id", "edited_at"});
  if (table == "pipeline") return column == "name";
  return is_among(table, {"dead_letter_queue", "resolved_letters", "open_letters", "arrivals", "sqlite_master",
                          "sqlite_temp_master", "json_each", "json_tree"});
}

struct Guard {
  const MaskedColumn& masked;
  const char* refusal = nullptr;
};

int authorize(void* context, int action, const char* first, const char* second, const char* /*database*/,
              const char* /*view*/) {
  Guard& guard = *static_cast<Guard*>(context);
  const std::string_view subject = first != nullptr ? first : "";
  const std::string_view detail = second != nullptr ? second : "";
  bool is_allowed = action == SQLITE_SELECT || action == SQLITE_RECURSIVE;
  if (action == SQLITE_READ) is_allowed = !guard.masked || is_free_of_values(subject, detail);
  if (action == SQLITE_FUNCTION) is_allowed = !is_among(detail, {"load_extension", "fts3_tokenizer"});
  if (action == SQLITE_PRAGMA) is_allowed = is_among(to_lower(subject), {"table_info", "table_xinfo", "table_list"});
  if (is_allowed) return SQLITE_OK;
  guard.refusal = action == SQLITE_READ ? sql::goes_around_redaction : "`dlq sql` only reads";
  return SQLITE_DENY;
}

void give_masked(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  try {
    const auto* const column = reinterpret_cast<const char*>(sqlite3_value_text(arguments[1]));
    const std::optional<std::string> text =
        static_cast<Guard*>(sqlite3_user_data(context))
            ->masked(sqlite3_value_int64(arguments[0]), column != nullptr ? column : "");
    if (text) sqlite3_result_text64(context, text->data(), text->size(), SQLITE_TRANSIENT, SQLITE_UTF8);
  } catch (const std::exception& exception) {
    sqlite3_result_error(context, exception.what(), -1);
  }
}

void restrict_to_reading(Database& database, Guard& guard) {
  database.allow_checkpoint_on_close(false);
  if (guard.masked) {
    database.check(
        sqlite3_create_function(database.handle(), "masked", 2, SQLITE_UTF8, &guard, give_masked, nullptr, nullptr));
    database.execute("CREATE TEMP VIEW dead_letter_queue AS " +
                     sql::letter_view(view_dialect, [](std::string_view column) {
                       return "masked(l.id, '" + std::string(column) + "')";
                     }));
  }
  // The first use of a table-valued function declares it, which the authorizer would take for a write.
  database.execute("SELECT 1 FROM json_each('0'), json_tree('0'); PRAGMA query_only = ON");
  sqlite3_limit(database.handle(), SQLITE_LIMIT_ATTACHED, 0);
  database.check(sqlite3_set_authorizer(database.handle(), authorize, &guard));
}

Cell cell_of(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_NULL) return {};
  const auto* const bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
  const Cell::Kind unless_number = type == SQLITE_TEXT ? Cell::Kind::text : Cell::Kind::bytes;
  return {type == SQLITE_INTEGER || type == SQLITE_FLOAT ? Cell::Kind::number : unless_number,
          {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement, column))}};
}

}  // namespace

void run_user_query(const std::string& store_path, const std::string& sql, const MaskedColumn& masked,
                    const sql::TakeRow& take) {
  Guard guard{masked};
  Database database(store_path);
  restrict_to_reading(database, guard);
  const auto check = [&](int code) {
    if (code == SQLITE_OK || code == SQLITE_DONE) return;
    if (guard.refusal != nullptr) fatal(usage_error, guard.refusal);
    if (code == SQLITE_ERROR) fatal(usage_error, std::string("the query failed: ") + sqlite3_errmsg(database.handle()));
    database.check(code);
  };
  const char* rest = sql.c_str();
  const auto prepare_next = [&] {
    sqlite3_stmt* prepared = nullptr;
    while (prepared == nullptr && *rest != '\0')
      check(sqlite3_prepare_v2(database.handle(), rest, -1, &prepared, &rest));
    return Statement(prepared, sqlite3_finalize);
  };
  const Statement statement = prepare_next();
  if (!statement || prepare_next()) fatal(usage_error, "`dlq sql` takes one statement");
  if (sqlite3_stmt_readonly(statement.get()) == 0) fatal(usage_error, "`dlq sql` only reads");

  std::vector<std::string> names(sqlite3_column_count(statement.get()));
  for (int column = 0; column < std::ssize(names); ++column)
    names[column] = sqlite3_column_name(statement.get(), column);
  std::vector<Cell> cells(names.size());
  int code = SQLITE_ROW;
  while ((code = sqlite3_step(statement.get())) == SQLITE_ROW) {
    for (int column = 0; column < std::ssize(cells); ++column) cells[column] = cell_of(statement.get(), column);
    take(names, cells);
  }
  check(code);
}

}  // namespace bycatch::sqlite
