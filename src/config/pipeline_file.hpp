#pragma once

#include "config/registry.hpp"
#include "engine/engine.hpp"
#include "observe/settings.hpp"
#include "options/letter_feed.hpp"
#include "store/state_folder.hpp"
#include "triage/keeper.hpp"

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
  std::string store_url{};
  triage::LetterPolicy letters{};
  observe::Settings monitoring{};

  StateAddress state() const { return {state_dir, store_url, pipeline.name}; }
};

/// Validates the whole file and builds its pipeline, or throws. It reads no input and writes nothing.
Loaded load(const PipelineFile& file, const Registry& registry, FileSystem& files);

/// What another program needs of a file to run its steps on records of its own.
struct LoadedSteps {
  std::string text;
  std::string name;
  Chain chain;
  Limits limits;
  sql::Redactions redactions;
  std::map<std::string, std::string> side_files;  ///< The paths that steps read, by the key that `--set` takes.
};
/// It looks at no source, sink or store, so the file need have none.
LoadedSteps load_steps_alone(const PipelineFile& file, const Registry& registry, FileSystem& files);

struct LoadedAlerts {
  std::string name;
  observe::Settings monitoring;
};
/// Builds no connector and takes no channel's secret, so it works in any build and without those secrets.
LoadedAlerts load_alerts_alone(const PipelineFile& file, FileSystem& files);

/// The file as it is now, for a process with another working directory.
std::string pack(const PipelineFile& file, FileSystem& files);
PipelineFile unpack(const std::string& packed);

/// Adds the steps of a YAML list to the chain, or throws.
void load_steps(const std::string& yaml, const Registry& registry, Chain& chain);

/// Gives a pipeline what a YAML map of `dead_letters`, `metrics` and `alerts` says, or throws.
void load_companions(const std::string& yaml, const Registry& registry, Pipeline& pipeline);

/// Needs only `name`, `state_dir` and `store` to be right, so that dead letters can be read while the rest is mended.
StateAddress state_of(const PipelineFile& file, FileSystem& files);
/// If the address is that of a topic or a subscription. It is reached as the pipeline's own connector would reach it.
std::optional<LetterFeed> find_letter_feed(const PipelineFile& file, FileSystem& files, const std::string& address);
/// Needs only the file to be YAML. If `dead_letters.redact` cannot be made out, all is redacted.
sql::Redactions redactions_of(const PipelineFile& file, FileSystem& files);
/// Whether an override is of a key that says where the state is.
bool finds_state(std::string_view assignment);
/// Whether a pipeline with this hash was built from the file as it is now. Unless overrides are given that may change a
/// step, those that it was built with do not count.
bool is_config_of(const PipelineFile& file, FileSystem& files, std::string_view config_hash);

}  // namespace bycatch::config
