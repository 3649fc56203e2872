#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "observe/prometheus_rules.hpp"

namespace bycatch::cli {

ExitCode alerts_export(const Invocation& invocation) {
  const config::Loaded loaded = invocation.load();
  print(observe::prometheus_rules(loaded.pipeline.name, loaded.monitoring.rules));
  return ok;
}

}  // namespace bycatch::cli
