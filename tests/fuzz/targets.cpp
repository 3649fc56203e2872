#include "fuzz/targets.hpp"

#include <algorithm>
#include <stdexcept>

namespace bycatch::fuzz {

std::vector<Target> all_targets() {
  std::vector<Target> all;
  for (const auto& some : {value_targets(), input_targets(), state_targets(), storage_targets()})
    all.insert(all.end(), some.begin(), some.end());
  return all;
}

void require(bool holds, std::source_location where) {
  if (!holds) throw std::logic_error(std::string(where.file_name()) + ":" + std::to_string(where.line()));
}

std::string_view take_line(std::string_view& input) {
  const std::string_view line = input.substr(0, input.find('\n'));
  input.remove_prefix(std::min(input.size(), line.size() + 1));
  return line;
}

}  // namespace bycatch::fuzz
