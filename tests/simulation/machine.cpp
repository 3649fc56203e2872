#include "simulation/machine.hpp"

#include "core/hash.hpp"

#include <bycatch/error.hpp>

#include <cinttypes>
#include <cstdio>

namespace bycatch::simulation {
namespace {

// Far more than any scenario needs.
constexpr Duration longest_life = std::chrono::minutes(10);
constexpr std::int64_t most_calls = 1'000'000;

}  // namespace

void Machine::begin_life(const Mishaps& mishaps) {
  mishaps_ = mishaps;
  born_at_ = scheduler.now();
  calls_ = 0;
  is_dead_ = had_mishap_ = false;
}

Machine::Call Machine::call(std::string_view what, std::string_view object, bool needs_space) {
  scheduler.maybe_switch();
  if (is_dead_) return Call::is_too_late;
  note(what, object);
  const bool counts = !mishaps_.aims || what == "sync" || what == "commit" || what == "ask" || what == "rename" ||
                      what == "truncate" || what == "acknowledge";
  const std::int64_t number = counts ? calls_++ : -1;
  const bool has_stalled = scheduler.now() - born_at_ > longest_life || calls_ > most_calls;
  if (has_stalled) violate("the run stalled");
  is_dead_ = has_stalled || number == mishaps_.kill_at;
  const bool is_full = mishaps_.disk_fills && calls_ > mishaps_.error_at.value_or(INT64_MAX);
  if (!is_dead_ && number != mishaps_.error_at && !(needs_space && is_full)) return Call::succeeds;
  had_mishap_ = true;
  note(is_dead_ ? "KILLED" : "FAILED", what);
  return Call::fails;
}

void Machine::insist(Call call) {
  if (call != Call::succeeds) fatal("io", "a simulated fault");
}

void Machine::note(std::string_view what, std::string_view object) {
  const std::int64_t time = scheduler.now().count();
  history_ = hash_of(object, hash_of(what, history_ + time * 1024 + scheduler.task_number()));
  if (!traces_) return;
  std::printf("%10" PRId64 " us, thread %2d: %s %s\n", time, scheduler.task_number(), std::string(what).c_str(),
              std::string(object).c_str());
}

}  // namespace bycatch::simulation
