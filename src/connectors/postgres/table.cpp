#include "connectors/postgres/table.hpp"

#include "core/text.hpp"
#include "json/number.hpp"

#include <bycatch/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace bycatch::pgsink {
namespace {

constexpr const char* table_by_exact_name = R"(
SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname || '.' || c.relname = $1::text OR (c.relname::text = $1::text AND pg_table_is_visible(c.oid))
ORDER BY c.relname::text = $1::text, c.oid LIMIT 1)";

constexpr const char* table_facts = R"(
SELECT n.nspname, c.relname, c.relkind IN ('r', 'p'), NOT row_security_active(c.oid), c.relpersistence = 'p',
  EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND confrelid = c.oid),
  EXISTS (SELECT FROM pg_trigger WHERE NOT tgisinternal
    AND (tgrelid = c.oid OR tgrelid IN (SELECT relid FROM pg_partition_tree(c.oid))))
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = $1)";

constexpr const char* column_facts = R"(
SELECT attname, atttypid, atttypmod, attnotnull, attgenerated != '' OR attidentity = 'a',
  attidentity != '' OR NOT has_column_privilege(attrelid, attnum, 'INSERT'), expression,
  expression ~ $$^('([^']|'')*'::[^']+|[0-9.]+|true|false)\Z$$, format_type(atttypid, -1)
FROM pg_attribute JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum),
  LATERAL (SELECT coalesce(pg_get_expr(adbin, adrelid), pg_get_expr(typdefaultbin, 0)) AS expression) e
WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum)";

constexpr const char* type_facts = R"(
SELECT typbasetype, typtypmod, CASE WHEN typinput = 'array_in'::regproc THEN typelem ELSE 0 END, typdelim,
  CASE WHEN typnamespace = 'pg_catalog'::regnamespace THEN typname END
FROM pg_type WHERE oid = $1)";

constexpr const char* deferrable_keys = R"(
SELECT conname, attname, cardinality(conkey) FROM pg_constraint
JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
WHERE conrelid = $1 AND contype IN ('p', 'u') AND condeferrable)";

/// Modifiers of `varchar` and `numeric` count the size of a value's header too.
constexpr int header_bytes = 4;
constexpr int microsecond_digits = 6;

int number_in(const pq::Rows& rows, int row, int column) {
  return static_cast<int>(json::to_int64(rows.view(row, column)).value_or(0));
}

void describe_built_in(std::string_view name, int modifier, pq::Connection& connection, Type& type) {
  using enum Type::Kind;
  static const std::map<std::string_view, Type::Kind> kinds{
      {"text", text},           {"varchar", text},
      {"bpchar", text},         {"name", text},
      {"char", text},           {"int2", integer},
      {"int4", integer},        {"int8", integer},
      {"numeric", decimal},     {"money", decimal},
      {"float4", float4},       {"float8", float8},
      {"json", json},           {"jsonb", json},
      {"bytea", bytes},         {"date", date},
      {"time", time},           {"timetz", time_with_zone},
      {"timestamp", timestamp}, {"timestamptz", timestamp_with_zone}};
  if (const auto found = kinds.find(name); found != kinds.end()) type.kind = found->second;
  if (name == "name") type.max_bytes = 63;
  if (name == "char") type.max_bytes = 1;
  if (name == "varchar" && modifier >= header_bytes) type.max_chars = modifier - header_bytes;
  // Eleven bits, with a sign.
  if (name == "numeric" && modifier >= header_bytes) type.scale = (((modifier - header_bytes) & 0x7FF) ^ 1024) - 1024;
  if (name == "money") type.scale = number_in(connection.run("SELECT scale(0::money::numeric)"), 0, 0);
  if (name.starts_with("time")) type.scale = modifier >= 0 ? modifier : microsecond_digits;
}

Type type_of(std::string id, int modifier, pq::Connection& connection) {
  for (Type type;;) {
    const pq::Rows facts = connection.run(type_facts, {id});
    if (facts.view(0, 0) != "0") {
      id = facts.view(0, 0);
      if (modifier < 0) modifier = number_in(facts, 0, 1);
    } else if (facts.view(0, 2) != "0") {
      // An array of a domain over an array: its elements are given as literals.
      if (type.is_array) return type;
      id = facts.view(0, 2);
      type.is_array = true;
    } else {
      type.delimiter = facts.view(0, 3).front();
      describe_built_in(facts.view(0, 4), modifier, connection, type);
      return type;
    }
  }
}

}  // namespace

Table Table::find(pq::Connection& connection, const std::string& name) {
  pq::Rows found = connection.run(table_by_exact_name, {name});
  if (found.count() == 0) {
    auto as_in_sql = connection.attempt("SELECT to_regclass($1)::oid", {name});
    if (!as_in_sql && (as_in_sql.error().fault() == pq::Fault::passing || as_in_sql.error().sqlstate == "42501"))
      connection.fail(as_in_sql.error());
    if (!as_in_sql || as_in_sql->is_null(0, 0))
      connection.fail({"42P01", fmt::format("the table `{}` does not exist; create it first", name)});
    found = std::move(*as_in_sql);
  }
  Table table;
  table.id = found.view(0, 0);
  const pq::Rows facts = connection.run(table_facts, {table.id});
  table.name = facts.view(0, 1);
  table.shown = printable(fmt::format("{}.{}", facts.view(0, 0), table.name));
  table.quoted_schema = connection.quoted(facts.view(0, 0));
  table.quoted = table.quoted_schema + "." + connection.quoted(table.name);
  if (facts.view(0, 2) != "t") table.fail("is not an ordinary or a partitioned table");
  table.takes_copy = facts.view(0, 3) == "t";
  table.is_logged = facts.view(0, 4) == "t";
  table.refers_to_itself = facts.view(0, 5) == "t";
  table.has_triggers = facts.view(0, 6) == "t";
  return table;
}

void Table::read_columns(pq::Connection& connection, const Options& options) {
  const pq::Rows facts = connection.run(column_facts, {id});
  std::map<std::pair<Oid, int>, Type> types;
  for (int row = 0; row < facts.count(); ++row) {
    Column column{.name = std::string(facts.view(row, 0)),
                  .quoted = connection.quoted(facts.view(row, 0)),
                  .type_id = static_cast<Oid>(number_in(facts, row, 1)),
                  .refuses_null = facts.view(row, 3) == "t"};
    const std::pair type(column.type_id, number_in(facts, row, 2));
    if (!types.contains(type)) types[type] = type_of(std::string(facts.view(row, 1)), type.second, connection);
    column.type = types[type];
    if (facts.view(row, 4) == "t") {
      column.fill = Column::Fill::generated;
    } else if (facts.view(row, 5) == "t" || facts.view(row, 7) == "f") {
      column.fill = Column::Fill::computed;
    } else if (!facts.is_null(row, 6)) {
      // Both parts are SQL that the server wrote. The value is wanted as the column would hold it.
      const auto value =
          connection.attempt(fmt::format("SELECT CAST({} AS {})", facts.view(row, 6), facts.view(row, 8)));
      if (!value && value.error().fault() == pq::Fault::passing) connection.fail(value.error());
      if (!value) column.fill = Column::Fill::computed;
      if (value && !value->is_null(0, 0)) column.constant = value->view(0, 0);
    }
    by_name_.emplace(column.name, columns.size());
    by_lower_name_.emplace(to_lower(column.name), columns.size());
    columns.push_back(std::move(column));
  }
  if (columns.empty()) fail("has no columns");
  if (options.key.empty()) return;
  mark_upsert_columns(options);
  refuse_deferrable_key(connection);
}

void Table::mark_upsert_columns(const Options& options) {
  const auto column_for = [&](const std::string& wanted, std::string_view option) -> Column& {
    if (const auto index = column_named(wanted)) return columns[*index];
    std::vector<std::string> names;
    for (const Column& column : columns) names.push_back(column.name);
    const auto near = nearest(wanted, names);
    fail(fmt::format("has no column `{}`, which `upsert.{}` names{}", wanted, option,
                     near ? "; did you mean `" + *near + "`?" : ""));
  };
  is_upserted = true;
  for (const std::string& key : options.key) column_for(key, "key").is_key = true;
  has_version = !options.version.empty();
  if (!has_version) return;
  Column& version = column_for(options.version, "version");
  if (version.is_key || version.fill == Column::Fill::generated)
    fail(fmt::format("cannot have `{}` as its version: it is generated, or a part of the key", version.name));
  version.is_version = true;
}

/// The server would say so only at the first row.
void Table::refuse_deferrable_key(pq::Connection& connection) const {
  const auto key_size = std::ranges::count_if(columns, &Column::is_key);
  const pq::Rows parts = connection.run(deferrable_keys, {id});
  std::map<std::string_view, int> matches;
  for (int row = 0; row < parts.count(); ++row) {
    if (number_in(parts, row, 2) != key_size || !columns[column_named(parts.view(row, 1)).value()].is_key) continue;
    if (++matches[parts.view(row, 0)] == key_size)
      fail(fmt::format("cannot be upserted, since its constraint `{}` is deferrable", parts.view(row, 0)));
  }
}

std::optional<std::size_t> Table::column_named(std::string_view wanted) const {
  if (const auto exact = by_name_.find(wanted); exact != by_name_.end()) return exact->second;
  const auto [first, last] = by_lower_name_.equal_range(to_lower(wanted));
  return std::distance(first, last) == 1 ? std::optional(first->second) : std::nullopt;
}

void Table::fail(std::string_view problem) const {
  fatal("postgres", fmt::format("the PostgreSQL sink: `{}` {}", shown, printable(problem)));
}

}  // namespace bycatch::pgsink
