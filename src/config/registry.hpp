#pragma once

#include "options/component.hpp"

namespace bycatch::config {

/// All that a pipeline file can name.
struct Registry {
  std::vector<StepComponent> steps;
  std::vector<SourceComponent> sources;
  std::vector<SinkComponent> sinks;

  static Registry built_in();
};

/// The declaration of a whole file. It leaves out the keys of a step, which depend on its kind.
Option file_option(const Registry& registry);
Option store_option();
/// The keys that every step takes, then those of these components.
Option step_option(std::span<const StepComponent> components);

/// For editors.
std::string json_schema(const Registry& registry);
/// The reference page's tables, in Markdown.
std::string reference(const Registry& registry);

}  // namespace bycatch::config
