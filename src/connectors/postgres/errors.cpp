#include "connectors/postgres/errors.hpp"

#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace bycatch::pgsink {
namespace {

/// Classes that tell of the session, the schema or the server. A trigger may raise any other, also one of its own.
constexpr std::array<std::string_view, 23> operators_classes{"03", "0B", "0F", "0L", "0P", "0Z", "20", "24",
                                                             "25", "26", "28", "2B", "2D", "34", "3B", "3D",
                                                             "53", "55", "57", "58", "72", "F0", "HV"};
constexpr std::array<std::string_view, 4> unclear_classes{"0A", "3F", "42", "XX"};
constexpr std::string_view insufficient_privilege = "42501";

/// Whole codes stand before their classes.
constexpr auto meanings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"22001", "a value is too long"},
    {"22003", "a number is out of range"},
    {"22P02", "a value is not of its column's type"},
    {"22", "a value is not valid"},
    {"23502", "a required value is null"},
    {"23503", "a foreign key has no match"},
    {"23505", "a unique key is there already"},
    {"23514", "a check fails, or no partition fits"},
    {"23", "a constraint is violated"},
    {"40P01", "a deadlock was detected"},
    {"40", "the transaction was rolled back"},
    {"42501", "a privilege is missing"},
    {"42703", "a column does not exist"},
    {"42883", "a function does not exist"},
    {"42P01", "a table does not exist"},
    {"53100", "the disk is full"},
    {"53", "the server lacks resources"},
    {"54", "a value is over a limit of the server"},
    {"55P03", "another session holds a lock for too long"},
    {"57014", "the statement was cancelled or timed out"},
    {"57", "the server ended the session"},
    {"P0", "a trigger or function raised an error"},
});

std::string meaning_of(std::string_view sqlstate) {
  const auto* const found =
      std::ranges::find_if(meanings, [&](const auto& entry) { return sqlstate.starts_with(entry.first); });
  return fmt::format("{} (SQLSTATE {})", found != meanings.end() ? found->second : "the server reported an error",
                     sqlstate);
}

}  // namespace

Culprit culprit_of(const pq::Refusal& refusal) {
  const auto is_in = [&](const auto& classes) {
    return std::ranges::count(classes, refusal.sqlstate.substr(0, 2)) > 0;
  };
  if (refusal.fault() == pq::Fault::passing || is_in(operators_classes) || refusal.sqlstate == insufficient_privilege)
    return Culprit::other;
  return is_in(unclear_classes) ? Culprit::row_if_unreadable : Culprit::row;
}

Error letter_of(const pq::Refusal& refusal, std::string_view column) {
  const std::string lead = column.empty() ? "" : fmt::format("{}: ", column);
  std::string pattern = lead + meaning_of(refusal.sqlstate);
  if (!refusal.constraint.empty()) pattern += fmt::format(", by the constraint `{}`", refusal.constraint);
  std::string message = (refusal.column.empty() ? lead : "") + shorten(refusal.message, 2000);
  if (!refusal.detail.empty()) message += ": " + shorten(refusal.detail, 2000);
  return {Category::validation, refusal.sqlstate, std::move(message), std::move(pattern), "rejected"};
}

void stop_for(const pq::Refusal& refusal, const pq::Connection& connection) {
  // A message can quote the row if it comes from a trigger, which has a line in the context, or from an expression.
  const std::string& context = refusal.context;
  const bool is_from_statement = context.empty() || (context.contains("COPY") && !context.contains('\n'));
  const bool is_missing_name = context.empty() && (refusal.sqlstate == "42P01" || refusal.sqlstate == "42703");
  if (is_missing_name || (is_from_statement && culprit_of(refusal) == Culprit::other)) connection.fail(refusal);
  connection.fail({refusal.sqlstate, meaning_of(refusal.sqlstate) + "; the server's log has the whole message"});
}

std::optional<CopyPlace> place_in(std::string_view context, std::string_view table_name) {
  const std::size_t word = context.find("COPY");
  if (word == std::string_view::npos) return {};
  std::string_view line = context.substr(context.rfind('\n', word) + 1);
  line = line.substr(0, line.find('\n'));
  const std::size_t name = line.find(table_name);
  if (name == std::string_view::npos) return {};
  // What follows a colon is a value.
  const std::size_t digit = line.find_first_of("0123456789:", name + table_name.size());
  if (digit == std::string_view::npos || line.find("COPY") > digit || line.find(':') < name) return {};
  CopyPlace place{.lead = std::string(line.substr(0, digit))};
  const std::string_view rest(std::from_chars(line.begin() + digit, line.end(), place.line).ptr, line.end());
  place.rest = trim(rest.substr(0, rest.find(':')));
  // A value may hold the same words.
  if (place.line == 0 || context.find(place.lead) != context.rfind(place.lead)) return {};
  return place;
}

}  // namespace bycatch::pgsink
