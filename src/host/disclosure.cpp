#include "host/disclosure.hpp"

namespace bycatch::host {

Error with_stage_pattern(Error error, const Chain& chain) {
  for (std::size_t index = 0; index < chain.stage_count(); ++index) {
    const Step& stage = chain.stage(index);
    const std::string prefix = stage.name + ": ";
    if (!error.message.starts_with(prefix)) continue;
    if (!error.pattern.empty()) {
      error.pattern.insert(0, prefix);
    } else if (stage.runs_users_code() && error.type != usage_error) {
      error.pattern = prefix + "a fatal error of the type `" + error.type + "`";
    }
    break;
  }
  return error;
}

}  // namespace bycatch::host
