#pragma once

#include "simulation/dice.hpp"

#include <pthread.h>
#include <semaphore.h>

#include <functional>
#include <list>

namespace bycatch::simulation {

/// Runs the threads of a simulation one at a time, in an order that the seed decides, on a clock that jumps whenever
/// all of them wait. The linker sends the product's own calls for threads, locks and time here (`wrapped_calls.cpp`),
/// so the product needs no seam for it. The thread that makes the scheduler is its first task.
class Scheduler {
 public:
  struct Task;

  explicit Scheduler(std::uint64_t seed);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  /// Null on a thread that is no task.
  static Scheduler* current();

  /// Each look takes a microsecond, so that a loop that watches the clock ends.
  Duration steady() { return now_ += Duration(1); }
  Duration now() const { return now_; }
  Duration time_of_day_offset{};

  int task_number() const;
  /// Another task may go first.
  void maybe_switch();
  /// Returns false if the deadline came before a `wake`.
  bool block_on(const void* object, Duration deadline = Duration::max());
  void sleep(Duration time) { block_on(nullptr, now_ + time); }
  void wake_one(const void* object);
  void wake_all(const void* object);

  /// `start_thread` must make a thread that calls `run_task`, and return its handle.
  void add_task(const std::function<pthread_t(Task&)>& start_thread);
  void run_task(Task& task, const std::function<void()>& body);
  void wait_for_end_of(pthread_t thread);

  struct Task {
    int number = 0;
    pthread_t thread{};
    sem_t turn{};
    bool is_blocked = false;
    bool has_ended = false;
    const void* waits_for = nullptr;
    Duration deadline{};
  };

 private:
  Task& new_task();
  Task& choose_next();
  void switch_away();

  std::uint64_t seed_;
  Dice dice_;
  std::int64_t switch_odds_;
  Duration now_{};
  std::list<Task> tasks_;
  int tasks_made_ = 0;
  Task* running_ = nullptr;
};

}  // namespace bycatch::simulation
