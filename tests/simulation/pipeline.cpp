#include "simulation/pipeline.hpp"

#include "connectors/file/file_sink.hpp"
#include "connectors/file/rolling_sink.hpp"
#include "simulation/services.hpp"
#include "steps/decode.hpp"

namespace bycatch::simulation {
namespace {

using namespace std::chrono_literals;

/// Gives the verdict that a fate calls for, unless that is to go on.
bool meets_fate(World& world, bool is_updated, Fate fate, Batch& batch, Item& item) {
  const std::int64_t record = batch.record_of(item).position;
  world.machine.note("step",
                     "record " + std::to_string(record) + ", attempt " + std::to_string(batch.attempt_of(item)));
  if (std::optional<Error> trouble = world.passing_trouble(record)) {
    batch.fail(item, std::move(*trouble));
  } else if (fate == Fate::filtered) {
    batch.filter(item);
  } else if (fate == Fate::invalid || (fate == Fate::invalid_until_update && !is_updated)) {
    batch.fail(item, invalid("it breaks a rule").error());
  } else if (fate == Fate::always_fails || (fate == Fate::fails_twice && batch.attempt_of(item) <= 2)) {
    batch.fail(item, world.retryable_error(record));
  } else {
    return false;
  }
  return true;
}

json::Parser& own_parser() {
  thread_local json::Parser parser;
  return parser;
}

std::vector<Step> make_steps(World& world) {
  const bool is_updated = world.is_updated;
  Step judge = step_of("judge", [&world, is_updated](Batch& batch, Item& item) {
    // Chunks take different times, and so finish out of order.
    if (world.machine.dice.one_in(12)) world.machine.scheduler.sleep(world.machine.dice.up_to(30ms));
    if (!meets_fate(world, is_updated, world.inputs[id_in(json::value_of(item))].fate, batch, item)) batch.pass(item);
  });
  judge.reaches_outside = world.keeps_children;

  Step split = step_of("split", [](Batch& batch, Item& item) {
    for (const json::Value& part : own_parser().elements(*json::value_of(item).find("parts"), batch.arena()))
      batch.emit(batch.make<json::Value>(part), json::value_type);
    batch.split(item);
  });
  split.splits = true;
  split.revive_child = [](std::string_view bytes, Arena& arena) -> void* {
    return std::construct_at(arena.allocate<json::Value>(), own_parser().parse(arena.copy(bytes), arena).value());
  };

  const Step route = step_of("route", [&world, is_updated](Batch& batch, Item& item) {
    const std::int64_t id = id_in(json::value_of(item));
    const Part& part = world.input_of(id).parts[id % parts_per_record];
    if (!meets_fate(world, is_updated, part.fate, batch, item)) batch.route(item, part.output);
  });
  return {steps::decode_json({}), judge, split, route};
}

std::shared_ptr<Sink> make_output(World& world, Target target) {
  const auto path = [](const char* name) { return file::Path{name, output_folder + std::string("/") + name}; };
  switch (target) {
    case Target::file: return std::make_shared<file::FileSink>(path("plain.jsonl"), FileMode::refuse, std::nullopt);
    case Target::rolled_files:
      return std::make_shared<file::RollingSink>(
          path("rolled.jsonl"), FileMode::refuse, std::nullopt,
          file::Roll{.size = 300,
                     .every = world.machine.dice.one_in(3) ? std::optional<Duration>(50ms) : std::nullopt});
    case Target::database: return make_database(world);
    case Target::api: return make_api(world);
  }
  std::unreachable();
}

}  // namespace

Pipeline make_pipeline(World& world) {
  Dice& dice = world.machine.dice;
  Pipeline pipeline{.name = "simulated",
                    .source = make_broker(world),
                    .chain = {.steps = make_steps(world),
                              .outputs = {},
                              .retry = {.attempts = attempts_allowed, .base = 20ms, .max = 200ms},
                              .seed = dice.next()},
                    .thresholds = {.warn = {}, .alert = {}, .pause = {}},
                    .threads = static_cast<unsigned>(1 + dice.below(3))};
  // With little, queues fill and failures end epochs.
  if (dice.one_in(4)) pipeline.limits.memory_bytes = 32UZ << 10;
  for (const Target target : world.targets) {
    pipeline.sinks.push_back(make_output(world, target));
    pipeline.chain.outputs.push_back(output_of(*pipeline.sinks.back(), "sink" + std::to_string(pipeline.sinks.size())));
  }
  if (world.keeps_order) {
    pipeline.chain.order = {step_of("order", [&world](Batch& batch, Item& item) {
      const std::string key = std::to_string(world.inputs[id_in(json::value_of(item))].key);
      json::replace(batch, item, json::Value::string(batch.arena().copy(key), batch.arena()));
    })};
  }
  return pipeline;
}

}  // namespace bycatch::simulation
