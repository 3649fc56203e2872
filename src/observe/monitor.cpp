#include "observe/monitor.hpp"

#include "core/sleep.hpp"
#include "json/writer.hpp"
#include "observe/alerter.hpp"
#include "observe/exporter.hpp"
#include "observe/metrics.hpp"
#include "runner/exceptions.hpp"
#include "store/sql/letter_counts.hpp"
#include "store/state_folder.hpp"
#include "web/server.hpp"

#include <utility>

namespace bycatch::observe {
namespace {

using namespace std::chrono_literals;

constexpr Duration look_gap = 500ms;
constexpr Duration sample_gap = 5s;
constexpr Duration delivery_limit = 8s;
/// Longer than a chunk takes, even with calls that time out.
constexpr Duration stuck_limit = 10min;
constexpr std::int64_t max_groups = 1000;

/// Every copy sees the same poison groups, and one alert for each is enough.
Rules rules_at(const Companion::Site& site, Rules rules) {
  rules.poison_group.is_on &= site.leads;
  return rules;
}

class Monitor final : public Companion {
 public:
  Monitor(const Site& site, const Settings& settings, Flow flow, std::set<std::string> built_in_stages)
      : site_(site),
        outline_(std::move(flow)),
        built_in_stages_(std::move(built_in_stages)),
        folder_(*site.context.files, StateAddress::of(site)),
        files_(*site.context.files, site.context.state_dir),
        start_{clock_.steady_now(), site.controls.vitals()},
        sampled_{start_.at, start_.vitals.report.judged_records, start_.vitals.report.judged_dead},
        alerter_(site, settings.channels,
                 Lookout(rules_at(site, settings.rules), start_, files_.history(), site.has_source)) {
    if (settings.exported) start_export(*settings.exported);
    if (site.is_for_failure) return;
    if (settings.metrics) serve(*settings.metrics);
    thread_ = std::jthread([this](const std::stop_token& stop) {
      while (sleep_unless_stopped(stop, look_gap)) look(site_.controls.vitals(), false);
    });
  }

  void finish(const Report& report) override {
    thread_ = {};
    look({.activity = Vitals::Activity::draining, .report = report}, true);
    if (report.state == RunState::cancelled) return;
    alerter_.flush(delivery_limit);
    Vitals last = site_.controls.vitals();
    last.report = report;
    if (exporter_) exporter_->finish(series_at(std::move(last)));
  }

 private:
  struct OpenLetters {
    Ledger as_of;
    std::map<std::string, std::int64_t>
        dead_by_step;  ///< A replay that only regroups letters leaves the ledger as it was.
    std::vector<Report::Group> groups;
    std::optional<Time> oldest;
  };

  void look(Vitals vitals, bool is_last) {
    drop_own_words(vitals);
    Reading reading{clock_.steady_now(), std::move(vitals)};
    try {
      reading.open_groups = open_letters(reading.vitals.report).groups;
      record(reading, is_last);
    } catch (...) {
      if (reading.vitals.report.state != RunState::failed && !std::exchange(has_complained_, true))
        site_.context.notify("the monitor cannot use the state folder: " + current_error().message);
    }
    alerter_.look(reading, is_last);
  }

  /// What a program says of an outage may be a record's.
  void drop_own_words(Vitals& vitals) const {
    for (const Flow::Stage& stage : outline_.stages) {
      if (built_in_stages_.contains(stage.name)) continue;
      for (Circuits::Outage& outage : vitals.outages) {
        if (outage.stage == stage.name) outage.cause = "`bycatch status` tells why";
      }
      std::optional<Error>& error = vitals.report.error;
      if (const std::string name = "`" + stage.name + "`";
          error && error->type == "outage" && error->message.starts_with(name))
        error->message = name + " has been failing for longer than retry.outage_limit";
    }
  }

  /// The store is asked only when the letters may have changed.
  OpenLetters open_letters(const Report& report) {
    const std::scoped_lock lock(store_mutex_);
    const Ledger& ledger = report.ledger;
    const bool is_known = report.state != RunState::failed && ledger.dead == open_.as_of.dead &&
                          ledger.pending == open_.as_of.pending && ledger.discarded == open_.as_of.discarded &&
                          report.dead_by_step == open_.dead_by_step;
    // Other copies add letters too.
    const bool is_stale = folder_.is_shared() && clock_.steady() - asked_at_ >= sample_gap;
    if (is_known && !is_stale) return open_;
    asked_at_ = clock_.steady();
    const auto store = folder_.open_to_read();
    if (!store) fatal("store", "there is no store");
    std::vector<Report::Group> groups = store->status(max_groups).groups;
    for (Report::Group& group : groups) {
      if (built_in_stages_.contains(group.cause->step)) continue;
      // The words are a program's own, and may be a record's.
      detail::Cause cause = *group.cause;
      cause.pattern = cause.type;
      group.cause = std::make_shared<detail::Cause>(std::move(cause));
    }
    return open_ = {ledger, report.dead_by_step, std::move(groups), sql::oldest_open(*folder_.connect())};
  }

  void record(const Reading& reading, bool is_last) {
    const Report& report = reading.vitals.report;
    if (report.judged_records > sampled_.records && (is_last || reading.at - sampled_.at >= sample_gap)) {
      files_.add_to_history({reading.at, report.judged_records - sampled_.records, report.judged_dead - sampled_.dead});
      sampled_ = {reading.at, report.judged_records, report.judged_dead};
    }
    const Flow flow = outline_.with_counts_of(report);
    if (site_.has_source && !site_.is_for_failure && std::exchange(saved_stages_, flow.stages) != flow.stages)
      files_.save(flow);
  }

  Scrape scrape(const Vitals& vitals, const OpenLetters& open) {
    const Duration age = open.oldest ? std::max(Duration(), clock_.now() - *open.oldest) : Duration();
    return {site_.pipeline_name,   outline_.with_counts_of(vitals.report).stages, vitals, open.groups, age,
            alerter_.open_alerts()};
  }

  /// An exported counter begins with its process, so what earlier runs counted is left out.
  std::vector<Series> series_at(Vitals vitals) {
    Ledger& ledger = vitals.report.ledger;
    for (const auto count : {&Ledger::read, &Ledger::split, &Ledger::written, &Ledger::filtered, &Ledger::discarded})
      ledger.*count = vitals.report.this_run.*count;
    const std::scoped_lock lock(store_mutex_);
    return metrics_series(scrape(vitals, open_));
  }

  void start_export(const Export& settings) {
    try {
      exporter_.emplace(
          settings, series_at(start_.vitals), [this] { return series_at(site_.controls.vitals()); },
          site_.context.notify);
    } catch (...) {
      // The channels must still hear of the failure, which may be this very one.
      if (!site_.is_for_failure) throw;
    }
  }

  void serve(const Address& address) {
    web::Server& server = server_.emplace();
    server.get("/metrics", [this](const web::Request&) {
      const Vitals vitals = site_.controls.vitals();
      return web::Response{200, "text/plain; version=0.0.4; charset=utf-8",
                           metrics_text(scrape(vitals, open_letters(vitals.report)))};
    });
    server.get("/healthz", [this](const web::Request&) { return health(/*must_be_running=*/false); });
    server.get("/readyz", [this](const web::Request&) { return health(/*must_be_running=*/true); });
    server.start(address.host, address.port);
  }

  /// A pause or an outage is no reason for a restart.
  web::Response health(bool must_be_running) {
    const Vitals vitals = site_.controls.vitals();
    const bool is_stuck =
        vitals.activity != Vitals::Activity::starting && clock_.steady() - vitals.taken_at > stuck_limit;
    Buffer out;
    json::ObjectWriter(out)
        .text("state", is_stuck ? "stuck" : name_of(vitals.activity))
        .text("reason", vitals.reason.empty() ? std::nullopt : std::optional(vitals.reason))
        .close();
    const bool is_well = !is_stuck && (!must_be_running || vitals.activity == Vitals::Activity::running);
    return {is_well ? 200 : 503, "application/json", std::string(out.view()) + "\n"};
  }

  const Site site_;
  const Flow outline_;
  const std::set<std::string> built_in_stages_;
  const StateFolder folder_;
  const StateFiles files_;
  Clock clock_;
  const Reading start_;
  Sample sampled_;  ///< The run's totals when the history was last added to.
  std::vector<Flow::Stage> saved_stages_;
  bool has_complained_ = false;
  std::mutex store_mutex_;
  OpenLetters open_;
  Duration asked_at_{};
  Alerter alerter_;
  std::optional<Exporter> exporter_;
  std::optional<web::Server> server_;
  std::jthread thread_;
};

}  // namespace

void add_monitor(Settings& settings, Pipeline& pipeline) {
  // A pause that nobody hears of would run into an endless source's retention.
  pipeline.pause_was_asked_for |= !settings.channels.empty();
  const Thresholds& thresholds = settings.rules.thresholds = pipeline.thresholds_in_force();
  Flow flow;
  std::set<std::string> built_in;
  for (std::size_t index = 0; index < pipeline.chain.stage_count(); ++index) {
    const Step& stage = pipeline.chain.stage(index);
    flow.stages.push_back({stage.name, index >= pipeline.chain.steps.size()});
    if (!pipeline.config_hash.empty() && !stage.runs_users_code()) built_in.insert(stage.name);
  }
  for (const auto& [name, share] :
       {std::pair("warn", thresholds.warn), {"alert", thresholds.alert}, {"pause", thresholds.pause}}) {
    if (share) flow.tiers[name] = *share;
  }
  pipeline.companions.emplace_back([settings, flow, built_in](const Companion::Site& site) {
    return std::make_unique<Monitor>(site, settings, flow, built_in);
  });
}

}  // namespace bycatch::observe
