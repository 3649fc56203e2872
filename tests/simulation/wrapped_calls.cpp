// Where the linker's `--wrap` sends the calls behind std::thread, std::mutex, std::condition_variable and the clocks.
// tests/CMakeLists.txt reads the names from here. Outside a simulation, each goes on to the real one.

// Later versions of libstdc++ show a thread's state only to their own code.
#define _GLIBCXX_THREAD_IMPL 1  // NOLINT(bugprone-reserved-identifier)

#include "simulation/scheduler.hpp"

#include <atomic>
#include <condition_variable>
#include <thread>
#include <utility>

using bycatch::Duration;
using bycatch::simulation::Scheduler;

/// Declares `real_NAME`, and begins the function that takes its place.
#define WRAP(symbol, Result, name, parameters)             \
  Result real_##name parameters asm("__real_" #symbol);    \
  Result wrapped_##name parameters asm("__wrap_" #symbol); \
  Result wrapped_##name parameters

namespace {

Duration duration_of(const timespec& time) {
  return std::chrono::ceil<Duration>(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec));
}

}  // namespace

WRAP(pthread_mutex_lock, int, lock, (pthread_mutex_t * mutex)) {
  Scheduler* const scheduler = Scheduler::current();
  if (scheduler == nullptr) return real_lock(mutex);
  scheduler->maybe_switch();
  while (pthread_mutex_trylock(mutex) != 0) scheduler->block_on(mutex);
  return 0;
}

WRAP(pthread_mutex_unlock, int, unlock, (pthread_mutex_t * mutex)) {
  if (Scheduler* const scheduler = Scheduler::current()) scheduler->wake_all(mutex);
  return real_unlock(mutex);
}

namespace {

/// A condition variable has the address of its native handle.
int wait_in_simulation(pthread_cond_t* condition, pthread_mutex_t* mutex, Duration steady_deadline) {
  wrapped_unlock(mutex);
  const bool was_woken = Scheduler::current()->block_on(condition, steady_deadline);
  wrapped_lock(mutex);
  return was_woken ? 0 : ETIMEDOUT;
}

}  // namespace

WRAP(pthread_cond_clockwait, int, wait_until,
     (pthread_cond_t * condition, pthread_mutex_t* mutex, clockid_t clock, const timespec* deadline)) {
  if (Scheduler::current() == nullptr) return real_wait_until(condition, mutex, clock, deadline);
  return wait_in_simulation(condition, mutex, duration_of(*deadline));
}

// A libstdc++ that was built for an old glibc, as conda's is, does all its timed waits by the time of day.
WRAP(pthread_cond_timedwait, int, wait_until_time_of_day,
     (pthread_cond_t * condition, pthread_mutex_t* mutex, const timespec* deadline)) {
  const Scheduler* const scheduler = Scheduler::current();
  if (scheduler == nullptr) return real_wait_until_time_of_day(condition, mutex, deadline);
  return wait_in_simulation(condition, mutex, duration_of(*deadline) - scheduler->time_of_day_offset);
}

WRAP(_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE, void, wait,
     (std::condition_variable * condition, std::unique_lock<std::mutex>& lock)) {
  Scheduler* const scheduler = Scheduler::current();
  if (scheduler == nullptr) return real_wait(condition, lock);
  lock.unlock();
  scheduler->block_on(condition);
  lock.lock();
}

WRAP(_ZNSt18condition_variable10notify_oneEv, void, notify_one, (std::condition_variable * condition)) {
  Scheduler* const scheduler = Scheduler::current();
  scheduler != nullptr ? scheduler->wake_one(condition) : real_notify_one(condition);
}

WRAP(_ZNSt18condition_variable10notify_allEv, void, notify_all, (std::condition_variable * condition)) {
  Scheduler* const scheduler = Scheduler::current();
  scheduler != nullptr ? scheduler->wake_all(condition) : real_notify_all(condition);
}

WRAP(_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE, void, start_thread,
     (std::thread * thread, std::unique_ptr<std::thread::_State> body, void (*depend)())) {
  struct Scheduled final : std::thread::_State {
    void _M_run() override {
      scheduler->run_task(*task, [this] { std::exchange(body, nullptr)->_M_run(); });
    }
    Scheduler* scheduler = Scheduler::current();
    Scheduler::Task* task = nullptr;
    std::unique_ptr<std::thread::_State> body;
  };
  if (Scheduler::current() == nullptr) return real_start_thread(thread, std::move(body), depend);
  Scheduler::current()->add_task([&](Scheduler::Task& task) {
    auto scheduled = std::make_unique<Scheduled>();
    scheduled->task = &task;
    scheduled->body = std::move(body);
    real_start_thread(thread, std::move(scheduled), depend);
    return thread->native_handle();
  });
}

WRAP(_ZNSt6thread4joinEv, void, join, (std::thread * thread)) {
  if (Scheduler* const scheduler = Scheduler::current()) scheduler->wait_for_end_of(thread->native_handle());
  real_join(thread);
}

WRAP(nanosleep, int, sleep, (const timespec* time, timespec* left)) {
  if (Scheduler::current() == nullptr) return real_sleep(time, left);
  Scheduler::current()->sleep(duration_of(*time));
  return 0;
}

// A std::stop_callback waits here for its call to end, in the kernel, where the scheduler could not follow. The caller
// allows for waking early.
WRAP(_ZNSt8__detail11__wait_implEPKvRNS_16__wait_args_baseE, std::__detail::__wait_result_type, wait_for_change,
     (const void* address, std::__detail::__wait_args_base& arguments)) {
  if (Scheduler::current() == nullptr) return real_wait_for_change(address, arguments);
  Scheduler::current()->sleep(std::chrono::milliseconds(1));
  return {};
}

WRAP(_ZNSt6chrono3_V212steady_clock3nowEv, std::chrono::steady_clock::time_point, steady_now, ()) {
  Scheduler* const scheduler = Scheduler::current();
  return scheduler != nullptr ? std::chrono::steady_clock::time_point(scheduler->steady()) : real_steady_now();
}

WRAP(_ZNSt6chrono3_V212system_clock3nowEv, std::chrono::system_clock::time_point, system_now, ()) {
  Scheduler* const scheduler = Scheduler::current();
  if (scheduler == nullptr) return real_system_now();
  return std::chrono::system_clock::time_point(scheduler->steady() + scheduler->time_of_day_offset);
}
