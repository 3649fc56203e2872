// The `bycatch` command with a step that goes wrong on demand, for rehearsing faults: `- trouble: {}`.
// A record such as {"id": 7, "do": "segfault"} says what happens to it.

#include <bycatch/bycatch.hpp>

#include <unistd.h>

#include <filesystem>
#include <thread>

namespace {

using namespace std::chrono_literals;

// UBSan would stop the program before the fault.
[[gnu::noinline, gnu::no_sanitize("undefined")]] void write_to_nowhere() {
  volatile int* volatile nowhere = nullptr;
  *nowhere = 1;
}

// The sanitizers' own copies of the stack would fill up first.
[[gnu::noinline, gnu::no_sanitize("address", "thread")]] int recurse(const volatile int* outer) {
  const volatile int depth = *outer + 1;
  return depth < 0 ? 0 : recurse(&depth) + depth;
}

[[gnu::noinline, noreturn]] void wait_forever() {
  for (;;) std::this_thread::sleep_for(1h);
}

[[noreturn]] void hoard_memory() {
  constexpr std::size_t piece_bytes = 4 << 20;
  for (std::vector<std::string> hoard;; std::this_thread::sleep_for(10ms)) hoard.emplace_back(piece_bytes, 'x');
}

bycatch::Plugins::Function make_trouble(const bycatch::Json& options) {
  const std::optional<bycatch::Json> down_flag = options.find("down_while");
  return [down_flag](const bycatch::Json& record) -> bycatch::Result<std::optional<bycatch::Json>> {
    if (down_flag && std::filesystem::exists(down_flag->as_string())) return bycatch::outage("the service is down");
    const std::string what = record.find("do").value_or("").as_string();
    const int zero = 0;
    if (what == "segfault") write_to_nowhere();
    if (what == "abort") std::abort();
    if (what == "overflow") recurse(&zero);
    if (what == "hang") wait_forever();
    if (what == "hoard") hoard_memory();
    if (what == "exit") ::_exit(7);
    if (what == "dawdle") std::this_thread::sleep_for(1ms);
    if (what == "fail") return bycatch::retryable("the service is busy", "busy");
    return record;
  };
}

}  // namespace

int main(int argc, char** argv) {
  bycatch::Plugins plugins;
  plugins.add(
      {.name = "trouble",
       .doc = "Does what the record's field `do` says: segfault, abort, overflow, hang, hoard, exit, dawdle or fail.",
       .options = {{.name = "down_while", .doc = "While this file exists, every record meets an outage."}},
       .make = make_trouble});
  return bycatch::run_command(argc, argv, plugins);
}
