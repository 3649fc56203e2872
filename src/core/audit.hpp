#pragma once

#include <bycatch/source.hpp>

namespace bycatch {

/// What `bycatch verify` has found. It never quotes a record.
struct Finding {
  enum class Weight : std::uint8_t {
    note,
    absence,  ///< Output is not where it was left, which is no fault if someone took it away.
    damage,
  };

  Weight weight = Weight::damage;
  std::string type;
  std::string message;
};
using Findings = std::vector<Finding>;

/// A sink that can read back what it has committed.
class AuditableSink {
 public:
  virtual ~AuditableSink() = default;
  /// Compares the output with a stored state, and returns how many committed records it holds. The sink is not open,
  /// but another process may be writing. It changes nothing.
  virtual std::int64_t audit(const Context& context, const std::string& state, Findings& findings) = 0;
};

}  // namespace bycatch
