#pragma once

#include "config/registry.hpp"
#include "engine/engine.hpp"

namespace bycatch::config {

/// What a top-level key that stands apart from the data path is built with, and adds its companions to.
struct Site {
  const Setting& root;
  Workshop& workshop;
  Pipeline& pipeline;
  /// Builds the sink that a map names among other keys, and checks that it overwrites none of the pipeline's files.
  std::function<std::shared_ptr<Sink>(const Setting&)> build_sink;
};

/// Such a key: `dead_letters`, say.
struct Section {
  Option option;
  /// Called with the validated file, also if the key is absent. It reports its own problems, and opens nothing.
  std::function<void(const Site&)> apply;
};

std::vector<Section> sections(const Registry& registry);

/// With the services that metrics can be sent to.
Option metrics_option();

}  // namespace bycatch::config
