#include "connectors/postgres/statements.hpp"

#include "connectors/postgres/errors.hpp"
#include "core/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <utility>

namespace bycatch::pgsink {
namespace {

/// The server starts on a message only when it has all of it.
constexpr std::size_t copy_message_bytes = 16UZ << 10;
/// Where shapes change more often than this, one INSERT is quicker than a COPY for each.
constexpr std::size_t fewest_rows_for_copy = 32;
constexpr std::size_t max_insert_rows = 256;
constexpr std::size_t max_parameters = 4096;
constexpr std::size_t max_prepared = 64;

std::string names_of(const std::vector<const Column*>& columns) {
  std::string names;
  for (const Column* column : columns) names += (names.empty() ? "" : ", ") + column->quoted;
  return names;
}

bool put_rows(PGconn* handle, const Lines& lines, Slice slice) {
  for (std::size_t at = 0; at < slice.size();) {
    const std::size_t start = lines[slice[at]].start;
    std::size_t end = start;
    while (at < slice.size() && lines[slice[at]].start == end && end - start < copy_message_bytes)
      end += lines[slice[at++]].size;
    if (PQ(putCopyData)(handle, lines.text().data() + start, static_cast<int>(end - start)) != 1) return false;
  }
  return PQ(putCopyEnd)(handle, nullptr) == 1;
}

}  // namespace

Statements::Statements(pq::Connection& connection, const Table& table) : connection_(connection), table_(table) {
  Shape least;
  std::vector<const Column*> key;
  for (const Column& column : table.columns) {
    if (column.fill == Column::Fill::computed) least += column.is_key || column.is_version ? '1' : '0';
    if (column.is_key) key.push_back(&column);
  }
  // Planning checks the privileges, the unique index and the version's order, and fires no trigger.
  const std::vector<const Column*> columns = columns_of(least, table);
  const std::string values =
      columns.empty() ? "DEFAULT VALUES"
                      : fmt::format("({}) VALUES ({})", names_of(columns),
                                    fmt::join(std::vector<std::string_view>(columns.size(), "DEFAULT"), ","));
  const auto plan = connection.attempt(
      fmt::format("EXPLAIN INSERT INTO {} AS old {}{}", table.quoted, values, conflict_clause(columns)));
  if (plan || plan.error().fault() == pq::Fault::data) return;
  const pq::Refusal& refusal = plan.error();
  if (refusal.sqlstate == "42P10") {
    table.fail(fmt::format("needs a unique index on the upsert's key: CREATE UNIQUE INDEX ON {} ({})", table.quoted,
                           names_of(key)));
  }
  if (refusal.sqlstate == "42883" && table.has_version)
    table.fail("has a version column whose values have no order: " + refusal.message);
  if (refusal.sqlstate == "42501") {
    table.fail(fmt::format("needs {} on it, and USAGE on its schema, granted to this role: {}",
                           table.is_upserted ? "SELECT, INSERT and UPDATE" : "INSERT", refusal.message));
  }
  connection.fail(refusal);
}

std::string Statements::next_savepoint() {
  switch (std::exchange(state_, State::sound)) {
    // A constraint that waited for the commit would fail the whole epoch, and name no row.
    case State::idle: return "BEGIN; SET CONSTRAINTS ALL IMMEDIATE; SAVEPOINT slice;";
    case State::sound: return "RELEASE slice; SAVEPOINT slice;";
    case State::spoiled: break;
  }
  return "ROLLBACK TO slice;";
}

void Statements::finish() {
  if (std::exchange(state_, State::idle) == State::spoiled) connection_.run_script("ROLLBACK TO slice");
}

std::optional<Failure> Statements::attempt(const Lines& lines, Slice slice) {
  std::string opening = next_savepoint();
  for (std::size_t done = 0; done < slice.size();) {
    const Slice rest = slice.subspan(done);
    const Shape& shape = lines[rest.front()].shape;
    const bool may_copy = table_.takes_copy && !table_.is_upserted;
    const Slice ahead = may_copy ? rest : rest.first(std::min(rest.size(), max_insert_rows));
    std::size_t count =
        std::ranges::find_if(ahead, [&](std::size_t row) { return lines[row].shape != shape; }) - ahead.begin();
    const bool has_cells = !columns_of(shape, table_).empty();
    std::optional<Failure> failure;
    if (may_copy && has_cells && count >= std::min(rest.size(), fewest_rows_for_copy)) {
      failure = copy(lines, rest.first(count), std::exchange(opening, {}));
    } else {
      if (!opening.empty()) connection_.run_script(std::exchange(opening, {}));
      count = has_cells ? count_for_insert(lines, rest, count) : 1;
      failure = insert(lines, rest.first(count));
    }
    if (failure) {
      state_ = State::spoiled;
      if (culprit_of(failure->refusal) == Culprit::other) stop_for(failure->refusal, connection_);
      failure->first = done;
      failure->count = count;
      if (failure->named) *failure->named += done;
      if (!failure->refusal.column.empty()) failure->column = failure->refusal.column;
      return failure;
    }
    done += count;
  }
  return {};
}

/// An upsert sets the same columns in all its rows, and can touch a key only once. Powers of two keep the prepared
/// statements few.
std::size_t Statements::count_for_insert(const Lines& lines, Slice slice, std::size_t same_shape) const {
  const std::size_t most = std::min({slice.size(), max_insert_rows, max_parameters / table_.columns.size()});
  if (!table_.is_upserted) return std::bit_floor(most);
  std::vector<std::uint64_t> keys;
  for (const std::size_t row : slice.first(std::min(most, same_shape))) {
    if (lines[row].key_hash != 0 && std::ranges::contains(keys, lines[row].key_hash)) break;
    keys.push_back(lines[row].key_hash);
  }
  return std::bit_floor(keys.size());
}

std::optional<Failure> Statements::copy(const Lines& lines, Slice slice, const std::string& opening) {
  const std::vector<const Column*> columns = columns_of(lines[slice.front()].shape, table_);
  PGconn* const handle = connection_.handle();
  const std::string sql = fmt::format("{}COPY {} ({}) FROM STDIN", opening, table_.quoted, names_of(columns));
  auto outcome = connection_.outcome_of(PQ(exec)(handle, sql.c_str()));
  if (outcome) {
    if (!put_rows(handle, lines, slice)) connection_.fail(connection_.last_refusal());
    outcome = connection_.outcome_of(PQ(getResult)(handle));
    while (!connection_.is_lost() && pq::Rows(PQ(getResult)(handle)).handle() != nullptr) {
    }
  }
  if (outcome) return {};
  Failure failure{std::move(outcome.error())};
  if (auto place = place_in(failure.refusal.context, table_.name); place && place->line <= slice.size()) {
    failure.named = place->line - 1;
    failure.lead = std::move(place->lead);
    for (const Column* column : columns) {
      if (place->rest.ends_with(" " + column->name) && column->name.size() > failure.column.size())
        failure.column = column->name;
    }
  }
  return failure;
}

std::optional<Failure> Statements::insert(const Lines& lines, Slice slice) {
  std::vector<const Shape*> shapes;
  pq::Parameters cells;
  const bool always_has_cells = std::ranges::count(table_.columns, Column::Fill::constant, &Column::fill) > 0;
  for (const std::size_t row : slice) {
    shapes.push_back(&lines[row].shape);
    if (always_has_cells || lines[row].shape.contains('1')) lines.append_cells(row, cells);
  }
  const auto run = [&]() -> std::expected<pq::Rows, pq::Refusal> {
    const std::pair kind(*shapes.front(), shapes.size());
    const bool is_uniform = std::ranges::all_of(shapes, [&](const Shape* shape) { return *shape == kind.first; });
    if (!is_uniform || (!prepared_.contains(kind) && prepared_.size() == max_prepared))
      return connection_.attempt(insert_sql(shapes), cells);
    PGconn* const handle = connection_.handle();
    if (!prepared_.contains(kind)) {
      const std::string name = fmt::format("insert_{}", prepared_.size());
      connection_.checked(
          connection_.outcome_of(PQ(prepare)(handle, name.c_str(), insert_sql(shapes).c_str(), 0, nullptr)));
      prepared_[kind] = name;
    }
    return connection_.outcome_of(PQ(execPrepared)(handle, prepared_[kind].c_str(), static_cast<int>(cells.size()),
                                                   pq::pointers_to(cells).data(), nullptr, nullptr, 0));
  };
  auto outcome = run();
  if (outcome) return {};
  Failure failure{std::move(outcome.error())};
  // The last line of the context names a parameter that could not be read, as `$3`.
  const std::string_view context = failure.refusal.context;
  const std::size_t dollar = context.find('$', context.rfind('\n') + 1);
  if (slice.size() == 1 && dollar != std::string_view::npos) {
    std::size_t number = 0;
    std::from_chars(context.begin() + dollar + 1, context.end(), number);
    if (number >= 1 && number <= cells.size()) failure.column = columns_of(*shapes.front(), table_)[number - 1]->name;
  }
  return failure;
}

std::string Statements::insert_sql(std::span<const Shape* const> shapes) const {
  Shape widest = *shapes.front();
  for (const Shape* shape : shapes) std::ranges::transform(widest, *shape, widest.begin(), std::ranges::max);
  const std::vector<const Column*> columns = columns_of(widest, table_);
  std::string sql = fmt::format("INSERT INTO {} AS old ", table_.quoted);
  if (columns.empty()) return sql + "DEFAULT VALUES" + conflict_clause(columns);
  sql += fmt::format("({}) VALUES ", names_of(columns));
  std::size_t parameter = 0;
  for (const Shape* shape : shapes) {
    const std::vector<const Column*> given = columns_of(*shape, table_);
    auto next = given.begin();
    sql += '(';
    for (const Column* column : columns) {
      const bool is_given = next != given.end() && *next == column;
      sql += is_given ? fmt::format("${},", ++parameter) : "DEFAULT,";
      if (is_given) ++next;
    }
    sql.back() = ')';
    sql += ',';
  }
  sql.pop_back();
  return sql + conflict_clause(columns);
}

std::string Statements::conflict_clause(const std::vector<const Column*>& columns) const {
  if (!table_.is_upserted) return "";
  std::vector<const Column*> key;
  std::string condition;
  for (const Column& column : table_.columns) {
    if (column.is_key) key.push_back(&column);
    if (column.is_version) condition = fmt::format(" WHERE old.{0} < excluded.{0} OR old.{0} IS NULL", column.quoted);
  }
  std::vector<std::string> changes;
  for (const Column* column : columns) {
    if (!column->is_key) changes.push_back(fmt::format("{0} = excluded.{0}", column->quoted));
  }
  if (changes.empty()) return fmt::format(" ON CONFLICT ({}) DO NOTHING", names_of(key));
  return fmt::format(" ON CONFLICT ({}) DO UPDATE SET {}{}", names_of(key), fmt::join(changes, ", "), condition);
}

bool Statements::is_unreadable(const Lines& lines, std::size_t row, std::string_view sqlstate) {
  std::vector<Oid> types;
  for (const Column* column : columns_of(lines[row].shape, table_)) types.push_back(column->type_id);
  if (types.empty()) return false;
  pq::Parameters cells;
  lines.append_cells(row, cells);
  connection_.run_script(next_savepoint());
  undo();
  const auto outcome =
      connection_.outcome_of(PQ(execParams)(connection_.handle(), "SELECT", static_cast<int>(types.size()),
                                            types.data(), pq::pointers_to(cells).data(), nullptr, nullptr, 0));
  if (!outcome && culprit_of(outcome.error()) == Culprit::other) stop_for(outcome.error(), connection_);
  return !outcome && outcome.error().sqlstate == sqlstate;
}

}  // namespace bycatch::pgsink
