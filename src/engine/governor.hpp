#pragma once

#include "core/error_rate.hpp"
#include "engine/engine.hpp"
#include "runner/runner.hpp"

namespace bycatch {

/// Decides whether a run goes on, pauses or stops: from the controls, the error rate and the breakers. Not thread-safe.
class Governor {
 public:
  Governor(const Pipeline& pipeline, const Surroundings& surroundings, Crew& crew);

  /// Call it often. It also tells the steps that wait how patient to be.
  void review();
  void note_verdicts(const Ledger& ledger);
  void drop_suspicions();
  void finish() { stop(RunState::finished); }
  void fail(Error error);

  const std::optional<RunState>& stop_state() const { return stop_; }
  bool is_paused() const { return pause_.has_value(); }
  const Circuits::View& circuits() const { return circuits_; }

  /// Fills in how the run ended, or how it stands.
  void describe(Report& report) const;
  void describe(Vitals& vitals, bool is_settled);

 private:
  void stop(RunState state, std::optional<Error> cause = {});
  void review_pause();
  void review_outages();

  const Surroundings& around_;
  Crew& crew_;
  Controls own_controls_;
  Controls& controls_;
  const bool pauses_in_place_;
  const Membership* const membership_;
  Thresholds thresholds_;

  std::optional<RunState> stop_;
  std::optional<Error> error_;
  Duration stopped_at_{};
  std::optional<Pause> pause_;

  ErrorRate error_rate_{{}};
  std::int64_t judged_records_ = 0;
  std::int64_t judged_dead_ = 0;
  ErrorRate::Tier reported_tier_ = ErrorRate::Tier::normal;
  Duration tier_reported_at_{};

  Duration source_was_well_at_ = around_.clock.steady();
  Circuits::View circuits_;
  std::optional<Circuits::Outage> reported_outage_;
};

}  // namespace bycatch
