#include "observe/metrics.hpp"

#include <prometheus/text_serializer.h>

#include <algorithm>
#include <limits>

namespace bycatch::observe {
namespace {

using prometheus::MetricType;
using Labels = std::vector<prometheus::ClientMetric::Label>;

constexpr std::string_view name_prefix = "bycatch_";
constexpr int max_labelled_groups = 100;

class Page {
 public:
  explicit Page(std::string pipeline_name) : pipeline_name_(std::move(pipeline_name)) {}

  Page& family(const std::string& name, MetricType type, const char* help) {
    families_.push_back({std::string(name_prefix) + name, help, type});
    return *this;
  }
  template <class Number>
  prometheus::ClientMetric& add(Number value, Labels labels = {}) {
    prometheus::ClientMetric& metric = families_.back().metric.emplace_back();
    metric.label = std::move(labels);
    metric.label.insert(metric.label.begin(), {"pipeline", pipeline_name_});
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
    return metric;
  }
  const std::vector<prometheus::MetricFamily>& families() const { return families_; }

 private:
  std::string pipeline_name_;
  std::vector<prometheus::MetricFamily> families_;
};

void add_ledger(const Ledger& ledger, Page& page) {
  using enum MetricType;
  page.family("records_read_total", Counter, "Records read since the last reset.").add(ledger.read);
  page.family("records_split_total", Counter, "Children that splits added, less their parents.").add(ledger.split);
  page.family("records_written_total", Counter, "Records written.").add(ledger.written);
  page.family("records_filtered_total", Counter, "Records filtered out.").add(ledger.filtered);
  page.family("records_discarded_total", Counter, "Dead letters that were discarded.").add(ledger.discarded);

  page.family("open_dead_letters", Gauge, "Dead letters that are not resolved.").add(ledger.dead);
}

void add_steps(const Scrape& scrape, Page& page) {
  using enum MetricType;
  const Report& report = scrape.vitals.report;
  page.family("step_records_total", Counter,
              "Records that reached a step or a sink in this run, each attempt counted.");
  for (const auto& [stage, is_sink, entered] : scrape.stages) page.add(entered, {{"step", stage}});

  page.family("failures_total", Counter, "Failed attempts in this run.");
  std::int64_t retries = 0;
  for (const auto& [stage, is_sink, entered] : scrape.stages) {
    for (const Category category : {Category::validation, Category::poison, Category::retryable, Category::outage}) {
      const auto found = report.failures.find({stage, category});
      const std::int64_t count = found != report.failures.end() ? found->second : 0;
      page.add(count, {{"step", stage}, {"category", std::string(name_of(category))}});
      if (category == Category::retryable || category == Category::outage) retries += count;
    }
  }
  page.family("retries_total", Counter, "Failed attempts in this run that led to another.").add(retries);

  page.family("breaker_open", Gauge, "1 while the run waits for this step or sink.");
  for (const auto& [stage, is_sink, entered] : scrape.stages)
    page.add(std::ranges::count(scrape.vitals.outages, stage, &Circuits::Outage::stage), {{"step", stage}});
}

void add_latencies(const Latencies& latencies, Page& page) {
  auto& histogram =
      page.family("latency_seconds", MetricType::Histogram, "From reading a record to committing its outcome.")
          .add(0)
          .histogram;
  histogram.sample_sum = latencies.total_seconds;
  for (std::size_t index = 0; index < latencies.counts.size(); ++index) {
    histogram.sample_count += latencies.counts[index];
    const bool is_last = index == Latencies::bounds_in_seconds.size();
    histogram.bucket.push_back({histogram.sample_count, is_last ? std::numeric_limits<double>::infinity()
                                                                : Latencies::bounds_in_seconds[index]});
  }
}

Page page_of(const Scrape& scrape) {
  using enum MetricType;
  const Report& report = scrape.vitals.report;
  Page page(scrape.pipeline_name);
  add_ledger(report.ledger, page);
  page.family("backlog_records", Gauge, "Records that are pending, or wait in a broker.").add(scrape.vitals.backlog());
  add_steps(scrape, page);
  add_latencies(scrape.vitals.latencies, page);
  page.family("verdicts_total", Counter, "Records that ended written, filtered or dead in this run, replays aside.")
      .add(report.judged_records);
  page.family("dead_letters_total", Counter, "Those of them that ended dead.").add(report.judged_dead);
  page.family("system_errors_total", Counter, "Failed attempts in this run that bad input does not explain.")
      .add(report.system_errors);
  page.family("window_records", Gauge, "Records in the window of the thresholds.").add(report.recent_records);
  page.family("error_ratio", Gauge, "The share of dead letters in that window.")
      .add(static_cast<double>(report.recent_dead) /
           static_cast<double>(std::max<std::int64_t>(report.recent_records, 1)));
  page.family("oldest_open_letter_age_seconds", Gauge, "0 if no dead letter is open.")
      .add(std::chrono::duration<double>(scrape.oldest_letter_age).count());
  page.family("open_poison_groups", Gauge, "Groups of poison letters that are not resolved.")
      .add(std::ranges::count(scrape.open_groups, Category::poison,
                              [](const Report::Group& group) { return group.cause->category; }));
  page.family("open_poison_letters", Gauge, "The letters of each of the largest such groups.");
  for (int shown = 0; const auto& [cause, count] : scrape.open_groups) {
    if (cause->category == Category::poison && shown++ < max_labelled_groups)
      page.add(count, {{"group", cause->group}});
  }

  page.family("state", Gauge, "1 for what the run is doing.");
  using enum Vitals::Activity;
  for (const Vitals::Activity activity : {starting, running, waiting, pausing, paused, draining})
    page.add(activity == scrape.vitals.activity, {{"state", std::string(name_of(activity))}});
  page.family("failed", Gauge, "1 once a fatal error has stopped the run.").add(report.state == RunState::failed);
  page.family("alerts_firing", Gauge, "Open alerts of the run's own rules.");
  for (const Severity severity : {Severity::warning, Severity::error, Severity::critical})
    page.add(std::ranges::count(scrape.alerts, severity, &Alert::severity),
             {{"severity", std::string(name_of(severity))}});
  return page;
}

Series series_of(const prometheus::MetricFamily& family, const prometheus::ClientMetric& metric) {
  Series series{.name = family.name.substr(name_prefix.size()), .help = family.help, .value = metric.gauge.value};
  for (const auto& label : metric.label) series.labels[label.name] = label.value;
  if (family.type == MetricType::Counter) series.kind = Series::Kind::counter;
  if (family.type != MetricType::Histogram) return series;
  series.kind = Series::Kind::histogram;
  series.value = metric.histogram.sample_sum;
  for (std::uint64_t below = 0; const auto& bucket : metric.histogram.bucket) {
    series.bounds.push_back(bucket.upper_bound);
    series.counts.push_back(static_cast<std::int64_t>(bucket.cumulative_count - below));
    below = bucket.cumulative_count;
  }
  series.bounds.pop_back();
  return series;
}

}  // namespace

std::string metrics_text(const Scrape& scrape) {
  return prometheus::TextSerializer().Serialize(page_of(scrape).families());
}

std::vector<Series> metrics_series(const Scrape& scrape) {
  const Page page = page_of(scrape);
  std::vector<Series> all;
  for (const prometheus::MetricFamily& family : page.families()) {
    for (const prometheus::ClientMetric& metric : family.metric) all.push_back(series_of(family, metric));
  }
  return all;
}

}  // namespace bycatch::observe
