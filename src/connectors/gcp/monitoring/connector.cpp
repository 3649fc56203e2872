#include "connectors/gcp/monitoring/connector.hpp"

#include "connectors/gcp/connector.hpp"
#include "connectors/gcp/monitoring/target.hpp"

namespace bycatch::gcp::monitoring {

Option option() {
  using enum Option::Type;
  return {.name = "cloud_monitoring",
          .type = object,
          .doc = "Sends the metrics to Google Cloud Monitoring.",
          .keys = {{"project", text, "The id of the project that gets them.", true},
                   {"every", duration, "How often; at least 5s. They are also sent when the run ends.", false, "1m"},
                   {"location", text, "The region or zone in which they are stored.", false, "global"},
                   emulator_option()},
          .shorthand = "project"};
}

Duration interval_of(const Setting& given, Problems& problems) {
  const Duration every = given["every"].duration().value_or(MetricsTarget::least_gap);
  if (every < MetricsTarget::least_gap)
    problems.add(given["every"].place, "Cloud Monitoring takes a point every 5s at most");
  return every;
}

std::function<std::unique_ptr<MetricsTarget>()> opener_of(const Setting& given, Problems& problems) {
  if constexpr (is_built) {
    const Setting& project = given["project"];
    if (project.is_set() && (project.text.empty() || project.text.find_first_of("/ \t\r\n") != std::string::npos))
      problems.add(project.place, "`project` must be a project's id, such as my-project");
    return [where = Destination{project.text, given["location"].text, given["emulator"].text}] {
      return open_target(where);
    };
  } else {
    report_not_built(given, problems);
    return nullptr;
  }
}

}  // namespace bycatch::gcp::monitoring
