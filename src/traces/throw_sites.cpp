// Stack traces for exceptions from any library. Every `throw` calls `__cxa_throw`; this definition comes before the C++
// runtime's, notes the stack, and hands over. Addresses become names once for each distinct stack.

#include "runner/exceptions.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#if __has_include(<backtrace.h>)
#include <backtrace.h>
#else
#include <bit>
#include <stacktrace>
#endif

namespace bycatch {
namespace {

struct ThrowSite {
  const void* exception = nullptr;
  const void* type = nullptr;
  std::array<void*, 48> frames{};
  int depth = 0;
  void* thrower = nullptr;  ///< The first frame of interest. A sanitizer puts one of its own before ours.
};

// More than one, since others may be thrown and caught while the stack unwinds.
thread_local std::array<ThrowSite, 8> recent_sites;
thread_local std::size_t throws = 0;

struct Frame {
  std::string function;
  std::string place;
};

#if __has_include(<backtrace.h>)
std::string readable(const char* name) { return std::string_view(name).starts_with("_Z") ? demangle(name) : name; }

/// One for each function that is inlined at the address, innermost first.
std::vector<Frame> frames_at(std::uintptr_t call) {
  const auto ignore = [](void*, const char*, int) {};
  static backtrace_state* const state = backtrace_create_state(nullptr, /*threaded=*/1, ignore, nullptr);
  std::vector<Frame> frames;
  const auto add_source_line = [](void* data, std::uintptr_t, const char* file, int line, const char* function) {
    if (function != nullptr && file != nullptr)
      static_cast<std::vector<Frame>*>(data)->push_back({readable(function), fmt::format("{}:{}", file, line)});
    return 0;
  };
  const auto add_symbol = [](void* data, std::uintptr_t, const char* symbol, std::uintptr_t, std::uintptr_t) {
    static_cast<std::vector<Frame>*>(data)->push_back({symbol != nullptr ? readable(symbol) : "?"});
  };
  backtrace_pcinfo(state, call, add_source_line, ignore, &frames);
  if (frames.empty()) backtrace_syminfo(state, call, add_symbol, ignore, &frames);
  return frames;
}
#else
std::vector<Frame> frames_at(std::uintptr_t call) {
  // An entry is an address, which the standard gives no way to make from one.
  const auto entry = std::bit_cast<std::stacktrace_entry>(call);
  const std::string file = entry.source_file();
  return {{entry.description(), file.empty() ? "" : fmt::format("{}:{}", file, entry.source_line())}};
}
#endif

std::string symbolize(const std::vector<void*>& stack) {
  std::string trace;
  for (void* const address : stack) {
    const std::uintptr_t call = reinterpret_cast<std::uintptr_t>(address) - 1;
    for (Frame& frame : frames_at(call)) {
      // What follows is the same for every step: the runner and its thread.
      if (frame.function.starts_with("bycatch::Runner::")) return trace;
      if (Dl_info module{}; frame.place.empty() && ::dladdr(address, &module) != 0)
        frame.place =
            fmt::format("{}+{:#x}", module.dli_fname, call - reinterpret_cast<std::uintptr_t>(module.dli_fbase));
      const bool is_glue = frame.function.contains("std::__invoke") || frame.function.contains("std::invoke") ||
                           frame.place.contains("/bycatch/detail/") || frame.place.contains("/bycatch/step.hpp");
      if (!is_glue) trace += fmt::format("{} at {}\n", frame.function, frame.place);
    }
  }
  return trace;
}

std::string trace_of_current_exception() {
  // An exception_ptr is the address of the thrown object.
  const std::exception_ptr current = std::current_exception();
  const void* exception = nullptr;
  static_assert(sizeof current == sizeof exception);
  std::memcpy(static_cast<void*>(&exception), static_cast<const void*>(&current), sizeof exception);

  // All are forgotten here: an exception that is made without a throw may later get the address of one of them.
  const std::size_t count = std::exchange(throws, 0);
  for (std::size_t age = 1; age <= std::min(count, recent_sites.size()); ++age) {
    const ThrowSite& site = recent_sites[(count - age) % recent_sites.size()];
    if (site.exception != exception || site.type != current.__cxa_exception_type()) continue;
    const auto* const end = site.frames.begin() + site.depth;
    const auto* const first = std::find(site.frames.begin(), end, site.thrower);
    if (first == end) break;
    static std::mutex mutex;
    static std::map<std::vector<void*>, std::string> known;
    const std::scoped_lock lock(mutex);
    if (known.size() >= 4096) known.clear();
    const auto [entry, is_new] = known.try_emplace({first, end});
    if (is_new) entry->second = symbolize(entry->first);
    return entry->second;
  }
  return {};
}

[[maybe_unused]] const bool is_installed = [] {
  current_throw_site = trace_of_current_exception;
  describe_stack = symbolize;
  return true;
}();

}  // namespace

// Named by its symbol, because compilers declare `__cxa_throw` in ways that disagree.
[[noreturn]] void note_and_throw(void* exception, void* type, void (*destroy)(void*)) __asm__("__cxa_throw");

void note_and_throw(void* exception, void* type, void (*destroy)(void*)) {
  if (is_inside_steps) {
    ThrowSite& site = recent_sites[throws++ % recent_sites.size()];
    site.exception = exception;
    site.type = type;
    site.thrower = __builtin_return_address(0);
    site.depth = ::backtrace(site.frames.data(), static_cast<int>(site.frames.size()));
  }
  static const auto runtime_throw = reinterpret_cast<decltype(&note_and_throw)>(::dlsym(RTLD_NEXT, "__cxa_throw"));
  runtime_throw(exception, type, destroy);
  std::abort();
}

}  // namespace bycatch
