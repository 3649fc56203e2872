#include "simulation/scheduler.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>

namespace bycatch::simulation {
namespace {

constinit thread_local Scheduler* own_scheduler = nullptr;

constexpr Duration end_of_time = std::chrono::hours(2);

void wait_for_turn(Scheduler::Task& task) {
  while (sem_wait(&task.turn) != 0) {
  }
}

/// One of those that fit, each as likely as the others.
template <class Fits>
Scheduler::Task* any_task(std::list<Scheduler::Task>& tasks, Dice& dice, Fits fits) {
  Scheduler::Task* chosen = nullptr;
  std::int64_t seen = 0;
  for (Scheduler::Task& task : tasks) {
    if (fits(task) && dice.one_in(++seen)) chosen = &task;
  }
  return chosen;
}

}  // namespace

Scheduler::Scheduler(std::uint64_t seed)
    : seed_(seed), dice_(~seed), switch_odds_(4 + dice_.skewed(3, 9)), running_(&new_task()) {
  own_scheduler = this;
}

Scheduler::~Scheduler() { own_scheduler = nullptr; }

Scheduler* Scheduler::current() { return own_scheduler; }

int Scheduler::task_number() const { return running_->number; }

Scheduler::Task& Scheduler::new_task() {
  Task& task = tasks_.emplace_back();
  task.number = tasks_made_++;
  sem_init(&task.turn, 0, 0);
  return task;
}

void Scheduler::maybe_switch() {
  if (!dice_.one_in(switch_odds_)) return;
  // Now and then a thread stays off its core for long.
  dice_.one_in(8) ? sleep(Duration(dice_.skewed(6, 16))) : switch_away();
}

bool Scheduler::block_on(const void* object, Duration deadline) {
  Task& task = *running_;
  task.is_blocked = true;
  task.waits_for = object;
  task.deadline = deadline;
  switch_away();
  return now_ < deadline;
}

void Scheduler::wake_one(const void* object) {
  const auto waits = [&](const Task& task) { return task.is_blocked && task.waits_for == object; };
  if (Task* const task = any_task(tasks_, dice_, waits)) task->is_blocked = false;
}

void Scheduler::wake_all(const void* object) {
  for (Task& task : tasks_) task.is_blocked &= task.waits_for != object;
}

Scheduler::Task& Scheduler::choose_next() {
  for (;;) {
    Duration first_deadline = Duration::max();
    for (Task& task : tasks_) {
      task.is_blocked &= task.deadline > now_;
      if (task.is_blocked) first_deadline = std::min(first_deadline, task.deadline);
    }
    const auto is_ready = [](const Task& task) { return !task.is_blocked && !task.has_ended; };
    if (Task* const task = any_task(tasks_, dice_, is_ready)) return *task;
    if (first_deadline > end_of_time) {
      // Threads that wait for ever cannot be unwound.
      std::fprintf(stderr, "seed %" PRIu64 ": the threads are deadlocked, or never end\n", seed_);
      std::abort();
    }
    now_ = first_deadline;
  }
}

void Scheduler::switch_away() {
  Task& own = *running_;
  running_ = &choose_next();
  if (running_ == &own) return;
  const bool comes_back = !own.has_ended;
  sem_post(&running_->turn);
  if (comes_back) wait_for_turn(own);
}

void Scheduler::add_task(const std::function<pthread_t(Task&)>& start_thread) {
  Task& task = new_task();
  try {
    task.thread = start_thread(task);
  } catch (...) {
    tasks_.pop_back();
    throw;
  }
}

void Scheduler::run_task(Task& task, const std::function<void()>& body) {
  wait_for_turn(task);
  own_scheduler = this;
  body();
  own_scheduler = nullptr;
  task.has_ended = true;
  wake_all(&task);
  switch_away();
}

void Scheduler::wait_for_end_of(pthread_t thread) {
  const auto task = std::ranges::find(tasks_, thread, &Task::thread);
  while (!task->has_ended) block_on(&*task);
  tasks_.erase(task);
}

}  // namespace bycatch::simulation
