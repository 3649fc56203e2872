#include "config/sections.hpp"

#include "config/dead_letters.hpp"
#include "connectors/gcp/monitoring/connector.hpp"
#include "observe/settings.hpp"
#include "steps/order_key.hpp"

namespace bycatch::config {
namespace {

Section order_section() {
  using enum Option::Type;
  return {{.name = "order",
           .type = object,
           .doc = "Records with the same key never overtake each other.",
           .keys = {{"key", text, "A rule over the record as it was read.", true},
                    {"hold_after_dead", boolean, "A dead letter holds its key's later records until it is resolved.",
                     false, "false"}},
           .shorthand = "key"},
          [](const Site& site) {
            const Setting& order = site.root["order"];
            if (!order.is_set()) return;
            const steps::Rule key = steps::Rule::compile(order["key"], "order.key", site.workshop);
            Chain& chain = site.pipeline.chain;
            chain.order = {steps::order_key(key, site.workshop.limits), order["hold_after_dead"].boolean() == true};
            Step check = steps::order_key_check(key, site.workshop.limits);
            check.name = unused_step_name(chain, "order");
            chain.steps.insert(chain.steps.begin() + 1, std::move(check));
          }};
}

}  // namespace

Option metrics_option() {
  Option option = observe::metrics_option();
  option.keys.push_back(gcp::monitoring::option());
  return option;
}

std::vector<Section> sections(const Registry& registry) {
  // Commands need what the last three say too, so the loader builds those itself.
  return {order_section(), {dead_letters_option(registry)}, {metrics_option()}, {observe::alerts_option()}};
}

}  // namespace bycatch::config
