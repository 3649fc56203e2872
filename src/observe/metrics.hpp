#pragma once

#include "core/metric_series.hpp"
#include "engine/controls.hpp"
#include "observe/state_files.hpp"

namespace bycatch::observe {

struct Scrape {
  std::string pipeline_name;
  std::vector<Flow::Stage> stages;
  Vitals vitals;
  std::vector<Report::Group> open_groups;
  Duration oldest_letter_age{};
  std::vector<Alert> alerts;
};

/// In Prometheus's text format. Labels are names from the pipeline file, and never come from records.
std::string metrics_text(const Scrape& scrape);
/// The same metrics, for an export.
std::vector<Series> metrics_series(const Scrape& scrape);

}  // namespace bycatch::observe
