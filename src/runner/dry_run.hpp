#pragma once

#include "runner/runner.hpp"

namespace bycatch {

/// A runner with no engine, store or sinks: each output goes to a function.
class DryRun {
 public:
  /// The value lasts only for the call. What it throws stops the run.
  using Take = std::function<void(std::size_t output, const void* value, const ValueType& type)>;

  DryRun(const Chain& chain, Clock& clock, const Take& take);
  /// The result lasts until the next call. `take` has been called once for each of its rows, in order.
  const Outcome& run(const Chunk& chunk);
  void close() { runner_.close(); }

 private:
  Runner runner_;
  Outcome outcome_;
  std::exception_ptr error_;
};

}  // namespace bycatch
