#include "console/own_command.hpp"

#include "io/descriptor.hpp"

#include <bycatch/error.hpp>

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <system_error>

namespace bycatch::console {
namespace {

std::string content_of(const Descriptor& file) {
  std::string text(std::max<off_t>(::lseek(file.number(), 0, SEEK_END), 0), '\0');
  text.resize(std::max<ssize_t>(::pread(file.number(), text.data(), text.size(), 0), 0));
  return text;
}

}  // namespace

Ending run_own_command(const std::vector<std::string>& arguments) {
  std::vector<const char*> words{"bycatch"};
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  words.push_back(nullptr);

  const Descriptor out(::memfd_create("out", MFD_CLOEXEC));
  const Descriptor errors(::memfd_create("errors", MFD_CLOEXEC));
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_adddup2(&actions, out.number(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, errors.number(), STDERR_FILENO);
  // Or it would keep the browser's connections open.
  ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  pid_t child = 0;
  const int error =
      ::posix_spawn(&child, "/proc/self/exe", &actions, nullptr, const_cast<char**>(words.data()), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fatal("io", "cannot run the command: " + std::generic_category().message(error));

  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), content_of(out), content_of(errors)};
}

}  // namespace bycatch::console
