#pragma once

#include <string>
#include <vector>

namespace bycatch::pgsink {

struct Options {
  std::string url;  ///< A secret.
  std::string table;
  std::vector<std::string> key{};  ///< Empty unless rows are upserted.
  std::string version{};
  bool drops_other_fields = false;
  /// Only for dead letters, whose field names are no one's data.
  bool names_dropped_fields = false;
  bool allows_rounding = false;
};

}  // namespace bycatch::pgsink
