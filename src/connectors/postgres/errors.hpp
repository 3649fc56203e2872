#pragma once

#include "pq/connection.hpp"

#include <bycatch/error.hpp>

namespace bycatch::pgsink {

enum class Culprit : std::uint8_t {
  row,
  /// A code that mostly means a broken schema, but with which some types, such as `tsvector`, refuse a value.
  row_if_unreadable,
  other,
};

Culprit culprit_of(const pq::Refusal& refusal);

/// The dead letter's error. Its type is the SQLSTATE. `column` may be empty.
Error letter_of(const pq::Refusal& refusal, std::string_view column);

/// Throws a setback or a fatal error for a statement that carried rows. It quotes none of their values.
[[noreturn]] void stop_for(const pq::Refusal& refusal, const pq::Connection& connection);

/// Where an error's context says that a COPY stopped. The server translates that text, so this is a guess.
struct CopyPlace {
  std::size_t line = 0;  ///< From 1.
  std::string lead;      ///< The words before the number.
  std::string rest;      ///< The words after it, up to any value.
};
std::optional<CopyPlace> place_in(std::string_view context, std::string_view table_name);

}  // namespace bycatch::pgsink
