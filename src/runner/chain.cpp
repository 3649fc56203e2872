#include "runner/chain.hpp"

#include "core/text.hpp"

#include <algorithm>

namespace bycatch {

std::optional<std::size_t> Chain::stage_named(std::string_view name) const {
  for (std::size_t index = 0; index < stage_count(); ++index) {
    if (stage(index).name == name) return index;
  }
  return std::nullopt;
}

bool Chain::keeps_children_of(std::size_t step) const {
  return steps[step].revive_child != nullptr &&
         std::ranges::any_of(std::span(steps).first(step), &Step::reaches_outside);
}

unsigned Chain::concurrency() const {
  unsigned most = 0;
  for (std::size_t index = 0; index < stage_count(); ++index) most = std::max(most, stage(index).concurrency);
  return most;
}

Step output_of(const Sink& sink, std::string name) {
  Step output = sink.sender();
  output.name = std::move(name);
  return output;
}

Error missing_child(std::string_view why) {
  const std::string message = "it is one child of a record, and cannot be told from its siblings: " + std::string(why);
  return {Category::poison, "missing_child", message, message};
}

std::optional<std::string> problem_with_step_name(const Chain& chain, const std::string& name) {
  if (name.empty() || printable(name) != name) return "a step's name must be one line of text";
  if (chain.stage_named(name)) return "the name `" + name + "` is taken by another step or a sink";
  return std::nullopt;
}

std::string unused_step_name(const Chain& chain, const std::string& wanted) {
  std::string name = wanted;
  for (int number = 2; std::ranges::contains(chain.steps, name, &Step::name); ++number) {
    name = wanted + "_" + std::to_string(number);
  }
  return name;
}

}  // namespace bycatch
