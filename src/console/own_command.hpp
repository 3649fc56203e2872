#pragma once

#include <string>
#include <vector>

namespace bycatch::console {

struct Ending {
  int code = 0;
  std::string out;
  std::string errors;
};

/// Runs this program again, with no shell and no input, and waits for it. Thread-safe.
Ending run_own_command(const std::vector<std::string>& arguments);

}  // namespace bycatch::console
