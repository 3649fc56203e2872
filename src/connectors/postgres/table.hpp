#pragma once

#include "connectors/postgres/options.hpp"
#include "pq/connection.hpp"

#include <map>

namespace bycatch::pgsink {

/// What decides how a value is spelled for a column, seen through any domains.
struct Type {
  enum class Kind : std::uint8_t {
    other,
    text,
    integer,
    decimal,
    float4,
    float8,
    json,
    bytes,
    date,
    time,
    time_with_zone,
    timestamp,
    timestamp_with_zone,
  };

  Kind kind = Kind::other;  ///< Of an array, that of its elements.
  bool is_array = false;
  char delimiter = ',';
  std::optional<int> scale{};              ///< The digits that are kept after the point.
  std::optional<std::size_t> max_chars{};  ///< Spaces beyond these would be cut.
  std::optional<std::size_t> max_bytes{};  ///< Anything beyond these would be cut.
};

struct Column {
  /// What it gets where a record lacks the field.
  enum class Fill : std::uint8_t {
    constant,   ///< `constant`, which is sent like any value, so that all rows fit one COPY.
    computed,   ///< What the server works out: the column is left out of the statement.
    generated,  ///< The same, and it never takes a value.
  };

  std::string name;
  std::string quoted;
  Oid type_id = 0;
  Type type{};
  Fill fill = Fill::constant;
  std::optional<std::string> constant{};
  bool refuses_null = false;
  bool is_key = false;
  bool is_version = false;
};

/// The target, as the catalog describes it when the sink opens.
struct Table {
  std::string id;
  std::string name;
  std::string shown;
  std::string quoted;
  std::string quoted_schema;
  std::vector<Column> columns{};
  bool is_upserted = false;
  bool has_version = false;
  bool takes_copy = true;  ///< COPY does not work under row-level security.
  bool is_logged = true;
  bool refers_to_itself = false;
  bool has_triggers = false;

  /// With no columns yet. Fatal if there is no such table.
  static Table find(pq::Connection& connection, const std::string& name);
  /// Fatal if they do not fit the options.
  void read_columns(pq::Connection& connection, const Options& options);

  /// By its exact name, or else the only one that differs from that in letter case alone.
  std::optional<std::size_t> column_named(std::string_view wanted) const;
  [[noreturn]] void fail(std::string_view problem) const;

 private:
  void mark_upsert_columns(const Options& options);
  void refuse_deferrable_key(pq::Connection& connection) const;

  std::map<std::string, std::size_t, std::less<>> by_name_;
  std::multimap<std::string, std::size_t> by_lower_name_;
};

}  // namespace bycatch::pgsink
