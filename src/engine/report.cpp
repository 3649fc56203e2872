#include "engine/report.hpp"

#include <algorithm>

namespace bycatch {

void Report::add(const Group& group) {
  constexpr std::size_t max_groups = 1000;
  if (groups.size() >= max_groups && !groups.contains(group.cause->group)) return;
  groups.try_emplace(group.cause->group, group.cause).first->second.count += group.count;
}

void Report::add(const Report& part) {
  ledger += part.this_run;
  this_run += part.this_run;
  for (const auto& [fingerprint, group] : part.groups) add(group);
  for (const auto& [step, count] : part.dead_by_step) dead_by_step[step] += count;
  for (const auto& [step, count] : part.entered_by_step) entered_by_step[step] += count;
  system_errors += part.system_errors;
  for (const auto& [kind, count] : part.failures) failures[kind] += count;
  for (const DefaultUse& use : part.defaults_used) {
    const auto known = std::ranges::find_if(
        defaults_used, [&](const DefaultUse& each) { return each.step == use.step && each.field == use.field; });
    known != defaults_used.end() ? void(known->count += use.count) : defaults_used.push_back(use);
  }
}

}  // namespace bycatch
