#include "pq/refusal.hpp"

#include <algorithm>
#include <array>

namespace bycatch::pq {
namespace {

/// Whole codes, or their classes.
constexpr std::array<std::string_view, 11> passing_codes = {
    "08",     // connection_exception
    "25006",  // read_only_sql_transaction: the server has become a standby
    "25P03",  // idle_in_transaction_session_timeout
    "25P04",  // transaction_timeout
    "40",     // transaction_rollback: a deadlock, or a serialization failure
    "53300",  // too_many_connections
    "55P03",  // lock_not_available
    "57014",  // query_canceled
    "57P01",  // admin_shutdown
    "57P02",  // crash_shutdown
    "57P03",  // cannot_connect_now
};
constexpr std::string_view idle_session_timeout = "57P05";

}  // namespace

Fault fault_of(std::string_view sqlstate) {
  const auto matches = [&](std::string_view code) { return sqlstate.starts_with(code); };
  if (sqlstate.empty() || matches(idle_session_timeout) || std::ranges::any_of(passing_codes, matches))
    return Fault::passing;
  return matches("22") || matches("23") ? Fault::data : Fault::lasting;
}

}  // namespace bycatch::pq
