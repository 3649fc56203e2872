#include "steps/exec/program.hpp"

#include "io/sigpipe_shield.hpp"

#include <bycatch/error.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <cstring>
#include <thread>

namespace bycatch::steps::exec {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kept_error_bytes = 8UZ << 10;
/// Out of the way of the low numbers that shell scripts redirect.
constexpr int lifeline_number = 63;

[[noreturn]] void cannot_start(const Command& command, int error) {
  const std::string text = fmt::format("cannot start {}: {}", command.name, std::strerror(error));
  throw Exception({Category::fatal, "cannot_start", text, text});
}

struct Pipe {
  explicit Pipe(const Command& command) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) cannot_start(command, errno);
    // Moved above the numbers that the child fills, so that filling one cannot close another.
    const Descriptor first(ends[0]);
    const Descriptor second(ends[1]);
    read_end = Descriptor(::fcntl(ends[0], F_DUPFD_CLOEXEC, lifeline_number + 1));
    write_end = Descriptor(::fcntl(ends[1], F_DUPFD_CLOEXEC, lifeline_number + 1));
    if (!read_end.is_open() || !write_end.is_open()) cannot_start(command, errno);
  }
  Descriptor read_end;
  Descriptor write_end;
};

struct Pipes {
  Pipe input, output, errors, lifeline, failure;
};

/// In the child of a process with threads, where only system calls are safe. Returns `errno` if it fails.
int become(const Command& command, char* const* arguments, const Pipes& pipes, pid_t parent) {
  ::setsid();
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // That covers the program, but not its children. Nothing is ever written to the lifeline, so its one event is that
  // its other end closes, and the kernel then signals the whole group.
  const int lifeline = pipes.lifeline.read_end.number();
  ::fcntl(lifeline, F_SETOWN, -::getpid());
  ::fcntl(lifeline, F_SETSIG, SIGKILL);
  ::fcntl(lifeline, F_SETFL, O_ASYNC);
  if (::getppid() != parent) return ESRCH;

  ::close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
  if (::dup2(pipes.input.read_end.number(), STDIN_FILENO) < 0 ||
      ::dup2(pipes.output.write_end.number(), STDOUT_FILENO) < 0 ||
      ::dup2(pipes.errors.write_end.number(), STDERR_FILENO) < 0 || ::dup2(lifeline, lifeline_number) < 0 ||
      (!command.directory.empty() && ::chdir(command.directory.c_str()) != 0)) {
    return errno;
  }
  // Ignoring first discards a Ctrl-C that came before `setsid`.
  for (int signal = 1; signal < NSIG; ++signal) {
    std::signal(signal, SIG_IGN);
    std::signal(signal, SIG_DFL);
  }
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::execvp(arguments[0], arguments);
  return errno;
}

void reap(pid_t id) {
  while (::waitpid(id, nullptr, 0) < 0 && errno == EINTR) {
  }
}

/// Appends what can be read at once, and closes the pipe at its end. Returns whether there may be more.
bool read_some(Descriptor& pipe, std::string& text) {
  if (!pipe.is_open()) return false;
  std::array<char, 64UZ << 10> piece;
  const ssize_t count = ::read(pipe.number(), piece.data(), piece.size());
  if (count > 0) text.append(piece.data(), count);
  if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) pipe.close();
  return count > 0;
}

}  // namespace

Program::Program(const Command& command) {
  std::vector<char*> arguments;
  for (const std::string& argument : command.arguments) arguments.push_back(const_cast<char*>(argument.c_str()));
  arguments.push_back(nullptr);
  Pipes pipes{Pipe(command), Pipe(command), Pipe(command), Pipe(command), Pipe(command)};

  // No handler of this process may run in the child.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t parent = ::getpid();
  id_ = ::fork();
  int error = errno;
  if (id_ == 0) {
    error = become(command, arguments.data(), pipes, parent);
    ::_exit(::write(pipes.failure.write_end.number(), &error, sizeof error) > 0 ? 127 : 126);
  }
  pipes.failure.write_end.close();
  const bool has_failed = id_ < 0 || ::read(pipes.failure.read_end.number(), &error, sizeof error) > 0;
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (has_failed) {
    if (id_ > 0) reap(id_);
    cannot_start(command, error);
  }

  input_ = std::move(pipes.input.write_end);
  output_ = std::move(pipes.output.read_end);
  errors_ = std::move(pipes.errors.read_end);
  lifeline_ = std::move(pipes.lifeline.write_end);
  for (const Descriptor* pipe : {&input_, &output_, &errors_}) ::fcntl(pipe->number(), F_SETFL, O_NONBLOCK);
}

Program::~Program() {
  // If the host program has reaped it, its id may be another's by now.
  if (siginfo_t info{}; ::waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return;
  ::kill(-id_, SIGKILL);
  reap(id_);
}

void Program::pump(std::string_view& input, Duration limit) {
  write_some(input);
  std::array<pollfd, 3> pipes = {{{input.empty() ? -1 : input_.number(), POLLOUT, 0},
                                  {output_.number(), POLLIN, 0},
                                  {errors_.number(), POLLIN, 0}}};
  const timespec wait{limit / 1s, limit % 1s / 1ns};
  ::ppoll(pipes.data(), pipes.size(), &wait, nullptr);
  if (pipes[2].revents != 0) read_errors();
  if (pipes[1].revents != 0) {
    read_output();
  } else if (exit_status() && !read_output()) {
    // A child of the program holds the pipe open.
    output_.close();
  }
}

void Program::write_some(std::string_view& input) {
  if (input.empty() || !input_.is_open()) return;
  const SigpipeShield shield;
  const ssize_t count = ::write(input_.number(), input.data(), input.size());
  if (count < 0 && errno != EAGAIN && errno != EINTR) input_.close();
  if (count <= 0) return;
  input.remove_prefix(count);
  bytes_written_ += count;
}

bool Program::read_output() {
  output_text_.erase(0, taken_);
  searched_ -= std::exchange(taken_, 0);
  return read_some(output_, output_text_);
}

bool Program::read_errors() {
  const bool may_have_more = read_some(errors_, error_text_);
  if (error_text_.size() > kept_error_bytes) {
    // From a line's start, so that no part of a character or a secret is left.
    const std::size_t cut = error_text_.size() - kept_error_bytes;
    const std::size_t line_end = error_text_.find('\n', cut);
    error_text_.erase(0, line_end < error_text_.size() - 1 ? line_end + 1 : cut);
  }
  return may_have_more;
}

std::optional<std::string_view> Program::next_line() {
  const std::size_t end = output_text_.find('\n', searched_);
  searched_ = end == std::string::npos ? output_text_.size() : end + 1;
  if (end == std::string::npos) return std::nullopt;
  const std::size_t start = std::exchange(taken_, searched_);
  return std::string_view(output_text_).substr(start, end - start);
}

bool Program::is_busy() const {
  const Descriptor file(::open(fmt::format("/proc/{}/stat", id_).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 128> start{};
  if (::read(file.number(), start.data(), start.size() - 1) <= 0) return false;
  const std::string_view line = start.data();
  const std::string_view state = line.substr(line.rfind(')') + 1, 2);
  return state == " R" || state == " D";
}

bool Program::has_never_read() const {
  int unread = 0;
  return ::ioctl(input_.number(), FIONREAD, &unread) == 0 && unread > 0 && std::cmp_equal(unread, bytes_written_);
}

std::optional<std::string> Program::exit_status() const {
  siginfo_t info{};
  if (::waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return "exited";
  if (info.si_pid == 0) return std::nullopt;
  if (info.si_code == CLD_EXITED) return fmt::format("exited with code {}", info.si_status);
  const char* const name = ::sigabbrev_np(info.si_status);
  return fmt::format("was ended by signal {}{}", info.si_status, name != nullptr ? fmt::format(" (SIG{})", name) : "");
}

std::string Program::ending() {
  // Its pipes close a moment before it can be waited for, or longer before, if its runtime has much to clean up.
  const auto deadline = std::chrono::steady_clock::now() + 1s;
  while (!exit_status() && std::chrono::steady_clock::now() < deadline) {
    if (!read_errors()) std::this_thread::sleep_for(500us);
  }
  for (int reads = 0; reads < 16 && read_errors(); ++reads) {
  }
  return exit_status().value_or("closed its standard output");
}

}  // namespace bycatch::steps::exec
