#pragma once

#include "engine/engine.hpp"
#include "simulation/world.hpp"

namespace bycatch::simulation {

inline constexpr const char* output_folder = "/simulated/out";
inline constexpr int attempts_allowed = 4;

/// Real decoding and real file sinks, between a source, steps and further sinks that belong to the world.
Pipeline make_pipeline(World& world);

}  // namespace bycatch::simulation
