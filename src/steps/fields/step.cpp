#include "steps/fields/step.hpp"

#include "json/value_type.hpp"
#include "steps/fields/checker.hpp"

namespace bycatch::steps::fields {
namespace {

class Worker final : public StepWorker {
 public:
  Worker(std::shared_ptr<const Schema> schema, const Limits& limits) : schema_(std::move(schema)), checker_(limits) {}

  void process(Batch& batch) override {
    checker_.begin(batch.arena(), batch.now());
    batch.for_each([&](Item& item) {
      json::Value record = json::value_of(item);
      if (!checker_.check(schema_->record, record)) {
        batch.fail(item, checker_.take_error());
        return;
      }
      for (const std::size_t counter : checker_.defaults_used()) batch.count(counter);
      json::replace(batch, item, record);
    });
  }

 private:
  std::shared_ptr<const Schema> schema_;
  Checker checker_;
};

}  // namespace

StepComponent component() {
  return {options(), [](const Setting& settings, Workshop& workshop) {
            const std::shared_ptr<const Schema> schema = build_schema(settings, workshop);
            return Step{
                .make_worker = [schema, limits = workshop.limits] { return std::make_unique<Worker>(schema, limits); },
                .counters = schema->counters};
          }};
}

}  // namespace bycatch::steps::fields
