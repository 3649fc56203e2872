#include "simulation/world.hpp"

#include <algorithm>
#include <utility>

namespace bycatch::simulation {
namespace {

Fate draw_fate(Dice& dice, std::int64_t odds, Fate last) {
  return dice.one_in(odds) ? static_cast<Fate>(1 + dice.below(std::to_underlying(last))) : Fate::passes;
}

std::string bytes_of(std::int64_t id, const Input& input, Dice& dice) {
  if (input.fate == Fate::undecodable) return "{\"id\":" + std::to_string(id) + ",\xFF\xFE";
  std::string text = "{\"id\":" + std::to_string(id) + ",\"parts\":[";
  for (std::int64_t index = 0; index < std::ssize(input.parts); ++index) {
    // A long one spans sectors, and its failed children share a blob.
    const std::string filling(dice.one_in(12) ? 1100 : 8, 'x');
    text += index > 0 ? ",{\"id\":" : "{\"id\":";
    text += std::to_string(id * parts_per_record + index) + R"(,"text":")" + filling + "\"}";
  }
  return text + "]}";
}

}  // namespace

World::World(Machine& machine)
    : machine(machine),
      partitions(1 + machine.dice.below(3)),
      keeps_order(machine.dice.one_in(4)),
      keeps_children(machine.dice.one_in(3)) {
  Dice& dice = machine.dice;
  while (targets.empty()) {
    for (const Target target : {Target::file, Target::rolled_files, Target::database, Target::api}) {
      if (dice.one_in(2)) targets.push_back(target);
    }
  }
  const std::int64_t odds = 3 + dice.skewed(2, 5);
  inputs.resize(8 + dice.skewed(4, 6));
  for (std::int64_t id = 0; id < std::ssize(inputs); ++id) {
    Input& input = inputs[id];
    input.fate = draw_fate(dice, odds, Fate::undecodable);
    input.key = dice.below(3) * partitions + id % partitions;
    input.parts.resize(dice.one_in(3) ? 1 + dice.below(parts_per_record) : 1);
    for (Part& part : input.parts) {
      part.fate = draw_fate(dice, odds, Fate::refused_by_sink);
      part.output = dice.below(std::ssize(targets));
    }
    input.bytes = bytes_of(id, input, dice);
  }
}

std::optional<Error> World::passing_trouble(std::int64_t record) {
  if (!faults_go_on) return std::nullopt;
  const Duration now = machine.scheduler.now();
  if (now >= down_until && machine.dice.one_in(150)) down_until = now + Duration(machine.dice.skewed(14, 21));
  if (now < down_until) return outage("the service is down").error();
  return machine.dice.one_in(40) ? std::optional(retryable_error(record)) : std::nullopt;
}

Error World::retryable_error(std::int64_t record) {
  ++inputs[record].passing_faults;
  return retryable("the service is busy").error();
}

}  // namespace bycatch::simulation
