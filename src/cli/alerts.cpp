#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "observe/prometheus_rules.hpp"
#include "observe/terraform.hpp"

namespace bycatch::cli {

ExitCode alerts_export(const Invocation& invocation) {
  if (invocation.arguments.dlq.format == "terraform") {
    const auto [name, monitoring] = config::load_alerts_alone(invocation.arguments.file, invocation.files);
    if (!monitoring.exported)
      log("warning: these policies watch metrics that are sent only with `metrics.cloud_monitoring`");
    print(observe::terraform_policies(name, monitoring));
    return ok;
  }
  const config::Loaded loaded = invocation.load();
  print(observe::prometheus_rules(loaded.pipeline.name, loaded.monitoring.rules));
  return ok;
}

}  // namespace bycatch::cli
