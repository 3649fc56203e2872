#include "runner/chain.hpp"

#include "core/text.hpp"

#include <algorithm>

namespace bycatch {

std::optional<std::string> problem_with_step_name(const Chain& chain, const std::string& name) {
  if (name.empty() || printable(name) != name) return "a step's name must be one line of text";
  const bool is_taken = std::ranges::find(chain.steps, name, &Step::name) != chain.steps.end() ||
                        std::ranges::find(chain.outputs, name) != chain.outputs.end();
  if (is_taken) return "the name `" + name + "` is taken by another step or a sink";
  return std::nullopt;
}

std::string unused_step_name(const Chain& chain, const std::string& wanted) {
  std::string name = wanted;
  for (int number = 2; std::ranges::find(chain.steps, name, &Step::name) != chain.steps.end(); ++number) {
    name = wanted + "_" + std::to_string(number);
  }
  return name;
}

}  // namespace bycatch
