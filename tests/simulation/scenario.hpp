#pragma once

#include "simulation/machine.hpp"

#include <map>

namespace bycatch::simulation {

struct Script {
  std::uint64_t seed = 0;
  Sabotage sabotage = Sabotage::none;
  /// Of the lives before the last. Left out, the seed decides.
  std::optional<std::vector<Mishaps>> lives{};
  bool traces = false;
};

struct Story {
  std::vector<std::string> violations;
  std::uint64_t history = 0;                   ///< A hash of every call, with its thread and its time.
  std::map<std::string, std::int64_t> events;  ///< How often each kind of trouble came about.
};

/// Runs one pipeline through some lives with faults and an operator's commands, and then one with neither, which must
/// finish. After a last power cut, it checks the outcome.
Story play(const Script& script);

}  // namespace bycatch::simulation
