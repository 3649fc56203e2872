#pragma once

// The part of the schema that both drivers have. docs/state.md explains the tables.

#include "store/sql/database.hpp"

#include <functional>

namespace bycatch::sql {

inline constexpr int format_version = 1;

/// Throws unless this program reads that format.
void check_format(const Database& database, std::int64_t version);

/// With SQLite's types. A driver adds the tables of its mailbox, and the indexes that end in a row's id.
std::string common_tables(std::string_view key_type);

/// What the view needs that the dialects spell differently. `{0}` stands for the argument.
struct ViewDialect {
  std::string_view utc_text;     ///< Of microseconds since 1970, or of null.
  std::string_view joined_blob;  ///< Of a blob's id.
  std::string_view as_text;      ///< Of bytes.
};
/// Gives the expression for a column that may hold a record's values.
using Masking = std::function<std::string(std::string_view column)>;
/// The SELECT behind `dead_letter_queue`, in which `l.id` is the letter's id.
std::string letter_view(const ViewDialect& dialect, const Masking& masking = {});

}  // namespace bycatch::sql
