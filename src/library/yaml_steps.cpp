// Both bridges between C++ and YAML: built-in steps in a composer, and C++ steps in a pipeline file.

#include "library/yaml_steps.hpp"

#include "cli/commands.hpp"
#include "json/value_type.hpp"
#include "library/json_access.hpp"
#include "runner/exceptions.hpp"
#include "steps/decode.hpp"
#include "steps/literal.hpp"

#include <bycatch/plugins.hpp>

#include <algorithm>

namespace bycatch {
namespace {

/// A step whose workers each call their own `handle(batch, item)`, from `make_handle()`.
template <class MakeHandle>
detail::MakeWorker for_each_item(const MakeHandle& make_handle) {
  struct Worker final : StepWorker {
    explicit Worker(const MakeHandle& make) : handle(make()) {}
    void process(Batch& batch) override {
      batch.for_each([&](Item& item) { handle(batch, item); });
    }
    std::invoke_result_t<MakeHandle> handle;
  };
  return [make_handle] { return std::make_unique<Worker>(make_handle); };
}

/// A `Json` is parsed already. It is only kept alive until its bundle is through the steps.
class JsonViewer final : public StepWorker {
 public:
  void finish_bundle() override { kept_.clear(); }
  void process(Batch& batch) override {
    batch.for_each([&](Item& item) {
      const Json& json = kept_.emplace_back(*static_cast<const Json*>(item.value));
      Result<> fits = JsonAccess::check_depth(json, {}, batch.arena());
      fits ? json::replace(batch, item, JsonAccess::view_of(json)) : batch.fail(item, std::move(fits.error()));
    });
  }

 private:
  std::vector<Json> kept_;
};

detail::MakeWorker to_views(const ValueType& input) {
  if (*input.id == typeid(Json)) return [] { return std::make_unique<JsonViewer>(); };
  return for_each_item([&input] {
    return [&input, parser = json::Parser()](Batch& batch, Item& item) mutable {
      const auto value = parser.parse(batch.arena().copy(input.encode(item.value)), batch.arena());
      value ? json::replace(batch, item, *value) : batch.fail(item, steps::error_of(value.error(), {}));
    };
  });
}

detail::MakeWorker from_views() {
  return for_each_item([] {
    return [](Batch& batch, Item& item) {
      batch.replace(item, batch.make<Json>(JsonAccess::copy_of(json::value_of(item))));
    };
  });
}

detail::MakeWorker calling(const Plugins::Function& function, const Limits& limits) {
  return for_each_item([function, limits] {
    return [function, limits](Batch& batch, Item& item) {
      Result<std::optional<Json>> result = function(JsonAccess::copy_of(json::value_of(item)));
      if (!result) {
        batch.fail(item, std::move(result.error()));
      } else if (!*result) {
        batch.filter(item);
      } else if (Result<> fits = JsonAccess::check_depth(**result, limits, batch.arena()); !fits) {
        batch.fail(item, std::move(fits.error()));
      } else {
        json::replace(batch, item, JsonAccess::copy_into(**result, batch.arena()));
      }
    };
  });
}

StepComponent component_of(const Plugins::Step& plugin) {
  Option declaration{plugin.name, Option::Type::object, plugin.doc};
  for (const Plugins::Option& option : plugin.options) {
    declaration.keys.push_back({option.name, Option::Type::any, option.doc, option.required, option.fallback});
  }
  return {{declaration}, [plugin](const Setting& step, Workshop& workshop) {
            const Setting& given = step[plugin.name];
            const auto is_missing = [&](const Plugins::Option& option) {
              return option.required && given[option.name].kind == Setting::Kind::absent;
            };
            if (!given.is_set() || std::ranges::any_of(plugin.options, is_missing)) return Step();
            try {
              Arena arena;
              return Step{.make_worker = calling(plugin.make(JsonAccess::copy_of(steps::literal_of(given, arena))),
                                                 workshop.limits),
                          .reaches_outside = true};
            } catch (...) {
              // The message may quote an option.
              workshop.problems.add(given.key_place, given.holds_secret()
                                                         ? "the step refused its options, with " + current_error().type
                                                         : current_error().message);
              return Step();
            }
          }};
}

config::Registry registry_with(const Plugins* plugins) {
  config::Registry registry = config::Registry::built_in();
  if (plugins == nullptr) return registry;
  for (const Plugins::Step& plugin : plugins->steps()) {
    const std::vector<Option> taken = config::step_option(registry.steps).keys;
    if (std::ranges::contains(taken, plugin.name, &Option::name)) {
      fatal(usage_error, "a step cannot be registered as `" + plugin.name + "`; that key is taken");
    }
    registry.steps.push_back(component_of(plugin));
  }
  return registry;
}

}  // namespace

void detail::add_yaml_steps(Plan::Parts& parts, const std::string& yaml, const Plugins* plugins) {
  parts.add_step({unused_step_name(parts.chain, "read_json"), &json::value_type, to_views(*parts.last_type)});
  config::load_steps(yaml, registry_with(plugins), parts.chain);
  parts.add_step({unused_step_name(parts.chain, "keep_json"), &value_type<Json>, from_views()});
}

Plugins& Plugins::add(Step step) {
  steps_.push_back(std::move(step));
  return *this;
}

int run_command(int argc, char** argv, const Plugins& plugins) {
  return cli::main(argc, argv, registry_with(&plugins));
}

}  // namespace bycatch
