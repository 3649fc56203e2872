#pragma once

#include <bycatch/json.hpp>

namespace bycatch {

/// C++ steps that a pipeline file can name. Fill it on one thread, before it is used.
class Plugins {
 public:
  struct Option {
    std::string name{};
    std::string doc{};
    bool required = false;
    std::string fallback{};  ///< As it would be written in the file.
  };
  /// Gives the new record, or nothing to filter it out. It may throw. Each thread calls its own copy.
  using Function = std::function<Result<std::optional<Json>>(const Json& record)>;
  struct Step {
    std::string name{};  ///< The key in the file: `- NAME: {OPTION: VALUE}`.
    std::string doc{};
    std::vector<Option> options{};
    /// Called when the file is loaded, with an object of the options. What it throws is reported as a problem there.
    std::function<Function(const Json& options)> make{};
  };

  Plugins& add(Step step);
  const std::vector<Step>& steps() const { return steps_; }

 private:
  std::vector<Step> steps_;
};

/// The whole `bycatch` command, with these steps too. Return its result from `main`.
int run_command(int argc, char** argv, const Plugins& plugins);

}  // namespace bycatch
