#pragma once

#include "config/registry.hpp"
#include "engine/engine.hpp"

namespace bycatch::config {

/// The `Error::type` of a file with problems. The message is the full report.
inline constexpr const char* invalid_file = "invalid_pipeline_file";

struct PipelineFile {
  std::string path;
  std::vector<std::string> overrides{};  ///< Each `KEY=VALUE`.
  std::optional<std::string> text{};     ///< In place of what the file holds.
};

struct Loaded {
  Pipeline pipeline;
  std::string state_dir;
};

/// Validates the whole file and builds its pipeline, or throws. It reads no input and writes nothing.
Loaded load(const PipelineFile& file, const Registry& registry, FileSystem& files);

/// The file as it is now, for a process with another working directory.
std::string pack(const PipelineFile& file, FileSystem& files);
PipelineFile unpack(const std::string& packed);

/// Adds the steps of a YAML list to the chain, or throws.
void load_steps(const std::string& yaml, const Registry& registry, Chain& chain);

/// Needs only `name` and `state_dir` to be right, so that dead letters can be read while the rest is being mended.
std::string state_dir_of(const PipelineFile& file, FileSystem& files);

}  // namespace bycatch::config
