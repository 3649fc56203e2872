#include "triage/forward/target.hpp"

#include "formats/format.hpp"

namespace bycatch::triage {

bool is_table_file(const std::string& path, const std::string& format) {
  return format.empty() ? formats::Format().for_file(path).kind == formats::Kind::csv : format == "csv";
}

}  // namespace bycatch::triage
