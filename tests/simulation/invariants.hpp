#pragma once

#include "simulation/disk.hpp"
#include "simulation/world.hpp"
#include "store/state_folder.hpp"

namespace bycatch::simulation {

/// Once a run has finished: checks by id that each part of each record has one outcome, that it is the right one, and
/// that the ledger says the same. What is wrong becomes a violation.
void check_outcomes(const World& world, const Disk& disk, const StateFolder& folder, bool had_replays);

}  // namespace bycatch::simulation
