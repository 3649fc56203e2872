#include "cli/signals.hpp"

#include <csignal>

namespace bycatch::cli {

StopSignals& catch_stop_signals() {
  static constinit StopSignals signals;
  struct sigaction action{};
  action.sa_handler = [](int) { signals.cancel = signals.drain.exchange(true); };
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
  // These become errors of the write, which name their cause.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return signals;
}

}  // namespace bycatch::cli
