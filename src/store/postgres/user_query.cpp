#include "store/postgres/user_query.hpp"

#include "core/text.hpp"
#include "store/postgres/schema.hpp"
#include "store/postgres/text.hpp"

#include <bycatch/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace bycatch::postgres {
namespace {

using sql::Cell;

constexpr const char* begin_reading =
    "BEGIN READ ONLY; SET LOCAL enable_seqscan = DEFAULT; SET LOCAL enable_bitmapscan = DEFAULT; "
    "SET LOCAL idle_in_transaction_session_timeout = 0";

// A transaction keeps a lock on each table that it has read, also through a view or a function.
constexpr const char* has_read_values = R"(
SELECT FROM pg_locks JOIN pg_class c ON c.oid = relation JOIN pg_namespace n ON n.oid = relnamespace
WHERE pid = pg_backend_pid() AND relkind = 'r' AND (relname = 'pg_statistic'
  OR (nspname = $1 AND relname NOT IN ('resolved_letters', 'open_letters', 'arrivals'))))";

void make_masked_copy(Database& database, const sql::MaskedColumn& masked) {
  std::vector<std::string> columns;
  const std::string view = sql::letter_view(view_dialect, [&](std::string_view column) {
    columns.emplace_back(column);
    return "NULL::text";
  });
  database.execute("CREATE TEMP TABLE dead_letter_queue AS " + view + "; CREATE INDEX ON dead_letter_queue (id)");
  const std::string update =
      fmt::format("UPDATE dead_letter_queue SET {} = ? WHERE id = ?", fmt::join(columns, " = ?, "));
  // A read-only transaction may write to temporary tables.
  database.read([&] {
    for (sql::Query letter = database.query("SELECT id FROM dead_letter_queue ORDER BY id"); letter.next();) {
      sql::Query query = database.query(update);
      for (const std::string& column : columns) query.bind(masked(letter.integer(0), column));
      query.bind(letter.integer(0)).run();
    }
  });
}

/// `bytes` keeps what the cell views, if that is not in `rows`.
Cell cell_of(const pq::Rows& rows, int row, int column, std::string& bytes) {
  if (rows.is_null(row, column)) return {};
  const std::string_view text = rows.view(row, column);
  switch (rows.type(column)) {
    case 16:  // boolean
      return {Cell::Kind::number, text == "t" ? "1" : "0"};
    case 17:  // bytea
      return {Cell::Kind::bytes, bytes = decode_bytea(text)};
    case 20:    // bigint
    case 21:    // smallint
    case 23:    // integer
    case 700:   // real
    case 701:   // double precision
    case 1700:  // numeric, which like those two may be NaN or Infinity
      return {is_digit(text.back()) ? Cell::Kind::number : Cell::Kind::text, text};
    default:
      return is_encoded(text) ? Cell{Cell::Kind::bytes, bytes = decode_text(text)} : Cell{Cell::Kind::text, text};
  }
}

}  // namespace

void run_user_query(const std::string& url, std::string_view pipeline_name, const std::string& text,
                    const sql::MaskedColumn& masked, const sql::TakeRow& take) {
  Database database(url, pipeline_name);
  if (masked) make_masked_copy(database, masked);
  pq::Connection& connection = database.connection();
  connection.run_script(begin_reading);
  const auto run = [&](const std::string& statement) {
    auto rows = connection.attempt(statement);
    if (!rows && connection.is_lost()) connection.fail(rows.error());
    if (!rows)
      fatal(usage_error, "the query failed: " + printable(rows.error().message) +
                             "\n  `dlq sql` only reads, and takes one statement");
    if (masked && connection.run(has_read_values, {database.schema()}).count() > 0)
      fatal(usage_error, sql::goes_around_redaction);
    return std::move(*rows);
  };
  // Only a query can be a cursor.
  run("DECLARE answer NO SCROLL CURSOR FOR " + text);
  for (pq::Rows rows; (rows = run("FETCH 256 FROM answer")).count() > 0;) {
    std::vector<std::string> names(rows.columns());
    for (int column = 0; column < rows.columns(); ++column) names[column] = rows.name(column);
    std::vector<std::string> bytes(names.size());
    std::vector<Cell> cells(names.size());
    for (int row = 0; row < rows.count(); ++row) {
      for (int column = 0; column < rows.columns(); ++column) cells[column] = cell_of(rows, row, column, bytes[column]);
      take(names, cells);
    }
  }
}

}  // namespace bycatch::postgres
