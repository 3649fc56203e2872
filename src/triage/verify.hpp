#pragma once

#include "core/audit.hpp"
#include "store/state_folder.hpp"
#include "triage/forward/target.hpp"

#include <span>

namespace bycatch::triage {

struct Verification {
  bool has_run = false;
  Ledger ledger;
  std::int64_t records_in_files = 0;
  Findings findings;
};

/// Checks the store, its ledger and the files of sinks and forward targets against each other. It takes no lock and
/// changes nothing; beside a run, it judges what was committed when it began. Damage is a finding, and is not thrown.
Verification verify(const Pipeline& pipeline, std::span<const ForwardTarget> forwards, const StateFolder& folder,
                    FileSystem& files);

}  // namespace bycatch::triage
