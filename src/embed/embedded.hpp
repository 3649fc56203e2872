#pragma once

#include "engine/sizing.hpp"
#include "runner/runner.hpp"

namespace bycatch {

/// Steps inside another program, such as a Beam worker: a runner with no threads, store or sinks. Each call finishes
/// its own retries, with the backoff and the breakers of a durable run. Not thread-safe.
class Embedded {
 public:
  /// The records of one call, and where their outcomes go.
  class Work {
   public:
    /// Adds records until the chunk is full, and says whether any are left.
    virtual bool fill(Chunk& chunk) = 0;
    /// Takes on further records, if there are any. It is asked only while some wait for a retry: the others then
    /// neither stall behind those, nor are lacking to tell an outage from their own fault.
    virtual bool extend() = 0;
    /// The value lasts only for the call.
    virtual void take_output(std::int64_t position, void* value) = 0;
    virtual void take_dead(detail::Failed&& failed) = 0;
    /// For at most a tenth of a second. It may throw, to give up.
    virtual void wait(Duration time) = 0;

   protected:
    ~Work() = default;
  };

  /// With `expects_more`, as with an endless source, a call's few records are not taken for the last ones.
  Embedded(Chain chain, bool expects_more, const Limits& limits = {});

  /// Returns when each record has its last verdict. It throws for a fatal error, and for an outage that lasts longer
  /// than its limit; it must not be called again after that.
  void run(Work& work);
  /// So many records in a call keep a step's requests flowing, by what earlier calls took. 0 if no step waits.
  std::size_t records_wanted() const { return sizing_.waits() ? sizing_.chunk_records() : 0; }

 private:
  class Outputs;

  void look_for_interruption() noexcept;

  const Chain chain_;
  Clock clock_;
  Sizing sizing_;
  Crew crew_;
  Runner runner_;
  Outcome outcome_;
  Outputs* outputs_;
  Chunk chunk_;
  Duration next_look_{};
  std::exception_ptr interruption_;  ///< Thrown once the step has let go of its records.
};

}  // namespace bycatch
