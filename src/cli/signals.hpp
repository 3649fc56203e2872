#pragma once

#include <atomic>

namespace bycatch::cli {

struct StopSignals {
  std::atomic<bool> drain = false;
  std::atomic<bool> cancel = false;
};

/// From now on, the first SIGINT or SIGTERM asks for a drain, and the second cancels.
StopSignals& catch_stop_signals();

}  // namespace bycatch::cli
