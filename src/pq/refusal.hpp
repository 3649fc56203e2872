#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace bycatch::pq {

enum class Fault : std::uint8_t {
  passing,  ///< A lost connection, a restart, a deadlock: the same may work later.
  data,     ///< A value or a constraint.
  lasting,  ///< Credentials, a missing table, a full disk: the operator must act.
};

/// An empty code is that of an error in libpq itself, which means that the connection is lost.
Fault fault_of(std::string_view sqlstate);

/// Why a statement failed. Secrets are masked, but the texts may quote values.
struct Refusal {
  std::string sqlstate;
  std::string message;
  std::string detail{};
  std::string context{};  ///< Where it happened, such as the line of a COPY.
  std::string column{};
  std::string constraint{};

  Fault fault() const { return fault_of(sqlstate); }
};

}  // namespace bycatch::pq
