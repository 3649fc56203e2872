#include "cli/dlq.hpp"
#include "cli/signals.hpp"
#include "console/console.hpp"
#include "json/writer.hpp"

#include <thread>

namespace bycatch::cli {

ExitCode ui(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  // A file that cannot be read is refused here, and not on the page.
  desk_of(invocation);
  std::vector<std::string> file_arguments;
  for (const std::string& assignment : arguments.file.overrides) file_arguments.push_back("--set=" + assignment);
  file_arguments.push_back(arguments.file.path.starts_with('-') ? "./" + arguments.file.path : arguments.file.path);

  const StopSignals& signals = catch_stop_signals();
  const console::Console console({file_arguments, [&] { return desk_of(invocation); }}, arguments.port);
  if (arguments.json) {
    print_object([&](json::ObjectWriter& object) { object.text("url", console.url()); });
  } else {
    print(console.url() + "\n");
    log("The console is at that address until Ctrl-C. Whoever has it can read and change the dead letters.");
  }
  flush_output();
  while (!signals.drain) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  return ok;
}

}  // namespace bycatch::cli
