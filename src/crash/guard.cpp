#include "crash/guard.hpp"

#include "core/hash.hpp"
#include "runner/exceptions.hpp"
#include "runner/runner.hpp"

#include <execinfo.h>
#include <pthread.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <fstream>

namespace bycatch::crash {
namespace {

/// The stack that a signal interrupted, without the handler's frames, whose count differs under a sanitizer.
class InterruptedStack {
 public:
  InterruptedStack() { ::_Unwind_Backtrace(add_frame, this); }
  std::span<void* const> frames() const { return {frames_.data(), depth_}; }

 private:
  static _Unwind_Reason_Code add_frame(_Unwind_Context* context, void* data) {
    auto& stack = *static_cast<InterruptedStack*>(data);
    int is_interrupted = 0;
    // The others are return addresses, which lie just past their calls.
    std::uintptr_t address = ::_Unwind_GetIPInfo(context, &is_interrupted);
    address += is_interrupted;
    if (is_interrupted != 0 && !std::exchange(stack.has_left_handler_, true)) stack.depth_ = 0;
    if (address != 0) stack.frames_[stack.depth_++] = std::bit_cast<void*>(address);
    return stack.depth_ < stack.frames_.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
  }

  std::array<void*, 45> frames_{};
  std::size_t depth_ = 0;
  bool has_left_handler_ = false;
};

}  // namespace

/// One watched thread.
struct Guard::Post {
  Guard& guard;
  const Runner& runner;
  Lifeline::Slot* slot;
  pthread_t thread = ::pthread_self();

  // The watchdog's.
  std::uint64_t footprint = 0;
  Duration stuck_for{};
  std::size_t memory_at_first = 0;

  /// The footprint that the watchdog has given up on, and why.
  std::atomic<std::uint64_t> accused = 0;
  std::atomic<Mark::Kind> accusation = Mark::Kind::hang;
  /// The handler waits while the watchdog names these frames.
  std::atomic<const InterruptedStack*> unnamed = nullptr;
};

namespace {

using namespace std::chrono_literals;

constexpr Duration watch_gap = 100ms;
/// How the watchdog makes a worker mark itself, so that the trace is that worker's.
constexpr int watchdog_signal = SIGXCPU;
constexpr std::array handled_signals = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, watchdog_signal};
/// The handler needs a stack of its own after an overflow, with room for an earlier handler.
constexpr std::size_t handler_stack_bytes = 1UZ << 20;

constinit thread_local Guard::Post* own_post = nullptr;
std::mutex handlers_mutex;
int guards_alive = 0;
std::array<struct sigaction, NSIG> earlier_handlers;

void pass_on(int signal, siginfo_t* info, void* context) {
  const struct sigaction& earlier = earlier_handlers[signal];
  if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  } else if ((earlier.sa_flags & SA_SIGINFO) != 0) {
    earlier.sa_sigaction(signal, info, context);
  } else {
    earlier.sa_handler(signal);
  }
}

void on_signal(int signal, siginfo_t* info, void* context) {
  const bool is_from_own_thread = info->si_code == SI_TKILL && info->si_pid == ::getpid();
  const bool is_own = is_from_own_thread || (info->si_code > 0 && signal != watchdog_signal);
  const bool is_marked = is_own && own_post != nullptr && own_post->guard.mark(*own_post, signal);
  if (signal != watchdog_signal || !is_own) return pass_on(signal, info, context);
  if (!is_marked) return;
  constexpr std::string_view message = "bycatch: a step is stuck on one record; run again to set that record aside\n";
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, message.data(), message.size());
  ::_exit(1);
}

void install_handlers() {
  const std::scoped_lock lock(handlers_mutex);
  if (guards_alive++ > 0) return;
  struct sigaction action{};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  for (const int signal : handled_signals) ::sigaction(signal, &action, &earlier_handlers[signal]);
  // The unwinder sets itself up at its first use, which must not be in a handler.
  [[maybe_unused]] const InterruptedStack first_use;
}

void restore_handlers() {
  const std::scoped_lock lock(handlers_mutex);
  if (--guards_alive > 0) return;
  for (const int signal : handled_signals) ::sigaction(signal, &earlier_handlers[signal], nullptr);
}

/// Programs are loaded at another page each time, but at the same place in it.
std::uint64_t hash_of_stack(std::span<void* const> frames) {
  std::uint64_t hash = 0;
  for (void* const frame : frames) hash = hash_of({}, hash + reinterpret_cast<std::uintptr_t>(frame) % 4096);
  return hash;
}

std::string trace_of(std::span<void* const> frames) {
  if (describe_stack != nullptr) return describe_stack({frames.begin(), frames.end()});
  char** const names = ::backtrace_symbols(frames.data(), static_cast<int>(frames.size()));
  std::string trace;
  for (const std::string_view name : std::span(names, names != nullptr ? frames.size() : 0))
    trace.append(name.substr(0, name.rfind(" ["))) += '\n';
  std::free(static_cast<void*>(names));
  return trace;
}

std::size_t resident_bytes() {
  std::size_t mapped_pages = 0;
  std::size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * ::getpagesize();
}

}  // namespace

Guard::Guard(Marks& marks, const Limits& limits, Lifeline* lifeline)
    : marks_(marks), limits_(limits), lifeline_(lifeline) {
  watchdog_ = std::jthread([this](const std::stop_token& stop) { keep_watch(stop); });
  install_handlers();
}

Guard::~Guard() { restore_handlers(); }

std::shared_ptr<void> Guard::watch(const Runner& runner) {
  const std::shared_ptr<char[]> memory(new char[handler_stack_bytes]);
  const stack_t own_stack{.ss_sp = memory.get(), .ss_size = handler_stack_bytes};
  stack_t earlier_stack{};
  ::sigaltstack(&own_stack, &earlier_stack);

  const std::scoped_lock lock(mutex_);
  Lifeline::Slot* const slot =
      lifeline_ != nullptr ? &lifeline_->slots[slots_given_++ % lifeline_->slots.size()] : nullptr;
  const auto post = posts_.emplace(posts_.end(), *this, runner, slot);
  Post* const outer_post = std::exchange(own_post, &*post);
  return {nullptr, [this, post, outer_post, earlier_stack, memory](void*) {
            note_chunk(nullptr);
            own_post = outer_post;
            ::sigaltstack(&earlier_stack, nullptr);
            const std::scoped_lock leaving(mutex_);
            posts_.erase(post);
          }};
}

void Guard::note_chunk(const Chunk* chunk) {
  Lifeline::Slot* const slot = own_post->slot;
  if (slot == nullptr) return;
  slot->is_busy = chunk != nullptr && !chunk->records().empty();
  if (!slot->is_busy) return;
  slot->topic[chunk->stream()->topic.copy(slot->topic.data(), slot->topic.size() - 1)] = '\0';
  slot->first_position = chunk->records().front().position;
  slot->last_position = chunk->records().back().position;
}

void Guard::shield(const std::function<void()>& read) {
  is_reading_ = true;
  const std::shared_ptr<void> ends_read(nullptr, [&](void*) { is_reading_ = false; });
  if (!is_dying_) return read();
  is_reading_ = false;
  for (;;) ::pause();
}

bool Guard::mark(Post& post, int signal) {
  const bool is_accused = signal == watchdog_signal;
  const std::optional<Suspect> item = post.runner.current_item();
  if (!item || (is_accused && post.accused != post.runner.footprint())) return false;
  is_dying_ = true;

  const InterruptedStack interrupted;
  const std::uint64_t stack = hash_of_stack(interrupted.frames());
  marks_.add({item->record, item->child, item->stage, item->position, stack,
              is_accused ? post.accusation.load() : Mark::Kind::signal, signal});
  for (int waits = 0; is_reading_ && waits < 1000; ++waits) std::this_thread::sleep_for(1ms);
  if (lifeline_ != nullptr) lifeline_->is_marked = !is_reading_;

  // The mark is safe. Naming the frames allocates, which a handler must not do, and may well crash or block in turn.
  if (!marks_.has_trace(stack)) {
    post.unnamed = &interrupted;
    for (int waits = 0; post.unnamed != nullptr && waits < 5000; ++waits) std::this_thread::sleep_for(1ms);
    post.unnamed = nullptr;
  }
  if (lifeline_ != nullptr) ::_exit(128 + signal);
  is_dying_ = false;  // An earlier handler may yet recover.
  return true;
}

void Guard::keep_watch(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!never_notified_.wait_for(lock, stop, watch_gap, [&] { return stop.stop_requested(); })) {
    for (Post& post : posts_) inspect(post);
  }
}

/// Time is counted in looks, so that a process that was stopped, in a debugger say, is not taken to hang.
void Guard::inspect(Post& post) {
  if (const InterruptedStack* const unnamed = post.unnamed) {
    const InterruptedStack stack = *unnamed;
    marks_.add_trace(hash_of_stack(stack.frames()), trace_of(stack.frames()));
    post.unnamed = nullptr;
    return;
  }
  const std::uint64_t footprint = post.runner.footprint();
  if (std::exchange(post.footprint, footprint) != footprint || footprint == 0) {
    post.stuck_for = {};
    return;
  }
  const std::size_t memory = resident_bytes();
  if (post.stuck_for == 0s) post.memory_at_first = memory;
  post.stuck_for += watch_gap;
  const bool is_greedy = memory > post.memory_at_first + 8 * limits_.memory_bytes;
  if ((!is_greedy && post.stuck_for < limits_.record_time) || post.accused == footprint) return;
  post.accusation = is_greedy ? Mark::Kind::memory : Mark::Kind::hang;
  post.accused = footprint;
  ::pthread_kill(post.thread, watchdog_signal);
}

}  // namespace bycatch::crash
