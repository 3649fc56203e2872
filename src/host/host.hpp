#pragma once

#include "engine/engine.hpp"
#include "store/state_folder.hpp"

namespace bycatch::host {

struct Options {
  /// Locked by the caller.
  const StateFolder& folder;
  FileSystem& files;
  std::function<void(const std::string&)> notify;
  /// Runs the pipeline in a child process. All the functions here are then called in that process, and `notify` in
  /// both.
  bool supervise = false;
  // A signal handler may set these.
  const std::atomic<bool>* drain = nullptr;
  const std::atomic<bool>* cancel = nullptr;
  std::function<void(const RunProgress&)> on_progress{};
  std::function<void(const Epoch&)> on_committed{};
  /// Called once, after recovery.
  std::function<void(sql::SqlStore&)> before_start{};
  /// Builds the pipeline that an `update` request asks for, or throws. Left empty, updates are refused.
  std::function<Pipeline(const std::string& argument)> load_update{};
};

/// A durable run from its state folder: it sets aside records that crash it, and carries out the requests of commands.
/// It reports errors, and throws none.
Report run(const Pipeline& pipeline, const Options& options);

}  // namespace bycatch::host
