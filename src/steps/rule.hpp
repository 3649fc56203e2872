#pragma once

#include "cel/program.hpp"
#include "options/component.hpp"

#include <array>

namespace bycatch::steps {

/// The names that an expression can use, in the order of their values.
inline std::vector<std::string> rule_variables() { return {"record", "meta", "now"}; }

/// An expression from a pipeline file.
struct Rule {
  cel::Program program;
  std::string label;  ///< Put before its errors: the field that it sets, say.
  std::string trace;
  bool uses_meta = false;
  bool uses_id = false;

  /// After reporting a problem it gives a stand-in, which is never run.
  static Rule compile(const Setting& expression, std::string label, Workshop& workshop);
};

/// Evaluates rules on the items of a batch. One for each thread. Results live in the batch's arena.
class RuleRunner {
 public:
  explicit RuleRunner(const Limits& limits) : parser_(limits.depth), evaluator_(parser_) {}

  void begin(Batch& batch);
  Result<bool> test(const Rule& rule, const Item& item);
  /// Nothing for an empty optional.
  Result<std::optional<json::Value>> evaluate(const Rule& rule, const Item& item);

  json::Parser& parser() { return parser_; }

 private:
  void bind(const Rule& rule, const Item& item);
  const json::Value& meta_of(const Item& item, bool with_id);

  json::Parser parser_;
  cel::Evaluator evaluator_;
  Batch* batch_ = nullptr;
  std::array<cel::Value, 3> variables_;
};

/// A step whose threads each call `handle(batch, item, rules)` for every item. `handle` is shared, and must be const.
template <class Handle>
Step rule_step(const Limits& limits, const Handle& handle) {
  struct Worker final : StepWorker {
    Worker(const Limits& limits, Handle shared) : rules(limits), handle(std::move(shared)) {}
    void process(Batch& batch) override {
      rules.begin(batch);
      batch.for_each([&](Item& item) { handle(batch, item, rules); });
    }
    RuleRunner rules;
    const Handle handle;
  };
  return {.make_worker = [limits, handle] { return std::make_unique<Worker>(limits, handle); }};
}

}  // namespace bycatch::steps
