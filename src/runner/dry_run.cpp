#include "runner/dry_run.hpp"

namespace bycatch {
namespace {

class CallingRows final : public Rows {
 public:
  CallingRows(std::size_t output, DryRun::Take take, std::exception_ptr& error)
      : output_(output), take_(std::move(take)), error_(error) {}

  Result<> add(void* value, const ValueType& type, bool /*may_move*/) override {
    // Kept from the runner, which would blame the record.
    try {
      if (!error_) take_(output_, value, type);
    } catch (...) {
      error_ = std::current_exception();
    }
    return {};
  }
  void clear() override {}

 private:
  std::size_t output_;
  DryRun::Take take_;
  std::exception_ptr& error_;
};

}  // namespace

DryRun::DryRun(const Chain& chain, Clock& clock, const Take& take) : runner_(chain, clock) {
  for (std::size_t output = 0; output < chain.outputs.size(); ++output) {
    outcome_.outputs.push_back({std::make_unique<CallingRows>(output, take, error_)});
  }
  runner_.open();
}

const Outcome& DryRun::run(const Chunk& chunk) {
  runner_.run(chunk, outcome_);
  if (error_) std::rethrow_exception(error_);
  return outcome_;
}

}  // namespace bycatch
