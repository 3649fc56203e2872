#pragma once

#include "core/breaker.hpp"
#include "crash/guard.hpp"
#include "host/supervisor.hpp"
#include "host/switchboard.hpp"

#include <bycatch/membership.hpp>

namespace bycatch::host {

/// All of a run that happens in one process. It is a series of terms, each a run of the engine from the last commit: an
/// update, a new assignment of partitions or a setback ends one and begins the next.
class Shift {
 public:
  /// `supervision` may be null.
  Shift(const Pipeline& pipeline, const Options& options, const Supervision* supervision);
  Shift(const Shift&) = delete;
  Shift& operator=(const Shift&) = delete;
  ~Shift();

  Report run();

 private:
  Report run_update();
  Report run_term(const Pipeline& pipeline, const std::function<void()>& on_start);
  void start_companions(const Pipeline& pipeline);
  /// These two return how the run ends, if it does so meanwhile.
  std::optional<Report> wait_for_assignment();
  bool stays_for_others(Report& report);
  std::optional<Report> wait_out(const Report& failed);
  std::optional<Report> while_waiting(const Circuits::Outage& outage);

  const Options& options_;
  const Supervision* supervision_;
  crash::Lifeline* lifeline_;
  std::optional<Report> so_far_;
  Pipeline pipeline_;
  Clock clock_;
  std::unique_ptr<sql::SqlStore> store_;
  Context context_;
  Controls controls_;
  crash::Marks marks_;
  crash::Guard guard_;
  Switchboard switchboard_;
  Membership* membership_;

  bool source_is_open_ = false;
  std::optional<Assignment> assignment_;
  Breaker setbacks_;
  std::string reported_trouble_;
  std::vector<std::unique_ptr<Companion>> companions_;
  std::optional<bool> companions_lead_;  ///< Empty unless those of the present pipeline are running.
};

/// Tells the companions of a failure that came before they were started, or that took them with it.
void announce(const Report& failure, const Pipeline& pipeline, const Options& options);

}  // namespace bycatch::host
