#pragma once

#include "core/breaker.hpp"
#include "core/clock.hpp"
#include "runner/chain.hpp"

#include <atomic>

namespace bycatch {

/// A breaker for each stage of a chain, which all runners of a run share. Thread-safe.
class Circuits {
 public:
  struct Outage {
    std::string stage;
    std::string cause;  ///< Free of records' values.
    bool is_certain = false;
    bool is_over_limit = false;
    int failed_probes = 0;
    Duration lasted{};
    Duration until_probe{};
    bool may_be_dropped = false;

    std::string text() const;
  };
  struct View {
    std::vector<Outage> outages;
    std::size_t budget = Breaker::unlimited;
  };

  Circuits(const Chain& chain, Clock& clock, bool source_is_endless);

  /// A quick test. If true, nothing is open, and successes need not be noted.
  bool is_calm() const { return is_calm_.load(std::memory_order_relaxed); }
  void note_successes(std::size_t stage, std::size_t count);
  /// Returns whether the breaker is now open.
  bool note_failure(std::size_t stage, const Error& error, Breaker::Attempt attempt);
  bool is_open(std::size_t stage) const;
  bool take_probe(std::size_t stage);

  View view() const;
  void drop_suspicions();
  void restart_outages();

 private:
  const Chain& chain_;
  Clock& clock_;
  std::atomic<bool> is_calm_ = true;
  mutable std::mutex mutex_;
  std::vector<Breaker> breakers_;
  std::vector<std::string> causes_;
};

}  // namespace bycatch
