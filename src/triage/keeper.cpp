#include "triage/keeper.hpp"

#include "core/sleep.hpp"
#include "runner/exceptions.hpp"
#include "triage/changes.hpp"
#include "triage/forward/forwarder.hpp"

#include <algorithm>
#include <list>

namespace bycatch::triage {
namespace {

using namespace std::chrono_literals;

/// For the last copies and the last purge of a run that was told to stop.
constexpr Duration drain_grace = 3s;

class Keeper final : public Companion {
 public:
  Keeper(const LetterPolicy& policy, const Site& site)
      : context_(site.context), state_(StateAddress::of(site)), controls_(site.controls), retention_(policy.retention) {
    save_policy(*StateFolder(*context_.files, state_).connect(), policy, context_.limits);
    for (const ForwardTarget& target : policy.forwards) forwarders_.emplace_back(target, context_, state_);
    if (retention_) purger_ = std::jthread([this](const std::stop_token& stop) { purge_now_and_then(stop); });
  }

  void finish(const Report& /*report*/) override {
    purger_ = {};
    Clock clock;
    const auto may_wait = [&, start = clock.steady()] {
      const Controls::Stop wanted = controls_.stop_wanted();
      return wanted == Controls::Stop::none ||
             (wanted != Controls::Stop::cancel && clock.steady() - start < drain_grace);
    };
    for (Forwarder& forwarder : forwarders_) forwarder.last_call();
    for (Forwarder& forwarder : forwarders_) forwarder.finish(may_wait);
    if (retention_) purge_expired(may_wait);
  }

 private:
  void purge_now_and_then(const std::stop_token& stop) {
    const Duration gap = std::clamp<Duration>(retention_.value() / 10, 1s, 1h);
    while (sleep_unless_stopped(stop, gap)) purge_expired([&] { return !stop.stop_requested(); });
  }

  void purge_expired(const std::function<bool()>& may_go_on) {
    try {
      Desk desk(*context_.files, state_, {});
      purge(desk, {}, retention_.value(), may_go_on);
    } catch (...) {
      context_.notify("resolved dead letters could not be purged: " + current_fatal_error().message);
    }
  }

  const Context& context_;
  StateAddress state_;
  const Controls& controls_;
  std::optional<Duration> retention_;
  std::list<Forwarder> forwarders_;
  std::jthread purger_;
};

}  // namespace

Companion::Start keeper_of(LetterPolicy policy) {
  return [policy = std::move(policy)](const Companion::Site& site) {
    return site.is_for_failure || !site.leads ? nullptr : std::make_unique<Keeper>(policy, site);
  };
}

void save_policy(sql::Database& database, const LetterPolicy& policy, const Limits& limits) {
  sql::RunSettings settings{.redactions = policy.redactions, .record_limit = limits.record_bytes};
  for (const ForwardTarget& target : policy.forwards) settings.forwards.push_back(target.name);
  sql::save_run_settings(database, settings);
}

}  // namespace bycatch::triage
