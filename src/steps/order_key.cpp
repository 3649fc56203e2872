#include "steps/order_key.hpp"

#include "json/value_type.hpp"

namespace bycatch::steps {

Step order_key(const Rule& key, const Limits& limits) {
  return rule_step(limits, [key](Batch& batch, Item& item, RuleRunner& rules) {
    auto result = rules.evaluate(key, item);
    if (!result) return batch.fail(item, std::move(result.error()));
    json::Value value = result->value_or(json::Value());
    // `7`, `"7"` and `"\u0037"` are one account.
    if (value.is(json::Kind::string) || value.is(json::Kind::number))
      value = json::Value::string(rules.parser().decode(value, batch.arena()), batch.arena());
    json::replace(batch, item, value);
  });
}

Step order_key_check(const Rule& key, const Limits& limits) {
  return rule_step(limits, [key](Batch& batch, Item& item, RuleRunner& rules) {
    auto result = rules.evaluate(key, item);
    result ? batch.pass(item) : batch.fail(item, std::move(result.error()));
  });
}

}  // namespace bycatch::steps
