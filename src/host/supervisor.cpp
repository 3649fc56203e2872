#include "host/supervisor.hpp"

#include "core/text.hpp"
#include "host/report_text.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <iostream>
#include <system_error>
#include <utility>

namespace bycatch::host {
namespace {

using namespace std::chrono_literals;
using Stop = Controls::Stop;

constexpr Duration drain_limit = 20s;
constexpr Duration cancel_limit = 2s;
constexpr int max_unexplained_deaths = 3;

void check(bool is_sound, const char* what) {
  if (!is_sound) fatal("io", fmt::format("cannot {}: {}", what, std::generic_category().message(errno)));
}

std::shared_ptr<crash::Lifeline> shared_lifeline() {
  void* const memory =
      ::mmap(nullptr, sizeof(crash::Lifeline), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  check(memory != MAP_FAILED, "share memory with a child process");
  return {new (memory) crash::Lifeline(), [](void* mapped) { ::munmap(mapped, sizeof(crash::Lifeline)); }};
}

void flush_streams() {
  std::cout.flush();
  std::fflush(nullptr);
}

/// Each message ends with a NUL, and starts with a letter that says whether it is the last.
constexpr char interim_tag = 'i';
constexpr char final_tag = 'f';

void send_report(int socket, char tag, const Report& report) {
  const std::string message = tag + encode_report(report) + '\0';
  for (std::string_view rest = message; !rest.empty();) {
    const ssize_t sent = ::send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

std::string death_text(int status) {
  return WIFSIGNALED(status)
             ? fmt::format("was ended by signal {} ({})", WTERMSIG(status), ::strsignal(WTERMSIG(status)))
             : fmt::format("exited with code {}", WEXITSTATUS(status));
}

class Supervisor {
 public:
  Supervisor(const Pipeline& pipeline, const Options& options) : pipeline_(pipeline), options_(options) {}

  Supervised run(const std::function<Report(const Supervision*)>& shift) {
    for (int unexplained = 0;;) {
      const Ledger before = so_far_.value_or(Report()).this_run;
      const int status = run_child(shift);
      if (is_final_) return {so_far_.value(), true};
      if (gave_up_) {
        return failure(
            "drain_limit",
            "a read, a write or a step is blocked, so the run was cut short; the next one continues from the "
            "last commit");
      }
      if (lifeline_->is_marked.exchange(false)) {
        unexplained = 0;
        if (!std::exchange(has_met_poison_, true))
          options_.notify("a record crashed or hung a step; restarting, to run it alone and set it aside");
        continue;
      }
      unexplained = so_far_.value_or(Report()).this_run != before ? 1 : unexplained + 1;
      const std::string death = "the worker process " + death_text(status);
      if (pipeline_.source && pipeline_.source->is_one_shot()) return failure("died", death + suspects_text());
      if (unexplained == max_unexplained_deaths)
        return failure("died",
                       fmt::format("{}, {} times in a row with no progress{}", death, unexplained, suspects_text()));
      options_.notify(death + "; no record is blamed; restarting");
    }
  }

 private:
  int run_child(const std::function<Report(const Supervision*)>& shift) {
    for (crash::Lifeline::Slot& slot : lifeline_->slots) slot.is_busy = false;
    std::array<int, 2> ends{};
    check(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0, "talk to a child process");
    flush_streams();
    const pid_t parent = ::getpid();
    const pid_t child = ::fork();
    if (child == 0) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (::getppid() != parent) ::_exit(1);
      const Supervision supervision{*lifeline_, so_far_,
                                    [&](const Report& report) { send_report(ends[1], interim_tag, report); }};
      const Report report = shift(&supervision);
      flush_streams();
      send_report(ends[1], final_tag, report);
      ::_exit(0);
    }
    ::close(ends[1]);
    const std::shared_ptr<void> closes(nullptr, [&](void*) { ::close(ends[0]); });
    check(child > 0, "start a child process");
    return attend(child, ends[0]);
  }

  /// A program that the child started may keep the socket open, so the end of the child is asked for too.
  int attend(pid_t child, int socket) {
    std::string inbox;
    int status = 0;
    for (bool has_ended = false;;) {
      if (is_overdue()) gave_up_ = ::kill(child, SIGKILL) == 0;
      pollfd readable{.fd = socket, .events = POLLIN};
      if (::poll(&readable, 1, has_ended ? 0 : 50) <= 0) {
        if (has_ended) return status;
        has_ended = ::waitpid(child, &status, WNOHANG) != 0;
        continue;
      }
      std::array<char, 16384> piece;  // NOLINT: filled by the call
      const ssize_t count = ::recv(socket, piece.data(), piece.size(), MSG_DONTWAIT);
      if (count == 0) {
        while (!has_ended && ::waitpid(child, &status, 0) < 0 && errno == EINTR) {
        }
        return status;
      }
      inbox.append(piece.data(), std::max<ssize_t>(count, 0));
      for (std::size_t end = 0; (end = inbox.find('\0')) != std::string::npos; inbox.erase(0, end + 1)) {
        is_final_ = inbox.front() == final_tag;
        so_far_ = decode_report(inbox.substr(1, end - 1));
      }
    }
  }

  bool is_overdue() {
    auto stop = static_cast<Stop>(lifeline_->stop.load());
    if (options_.drain != nullptr && *options_.drain) stop = std::max(stop, Stop::drain);
    if (options_.cancel != nullptr && *options_.cancel) stop = Stop::cancel;
    if (stop == Stop::none) return false;
    lifeline_->stop = std::to_underlying(stop);
    deadline_ = std::min(deadline_, clock_.steady() + (stop == Stop::cancel ? cancel_limit : drain_limit));
    return clock_.steady() >= deadline_;
  }

  std::string suspects_text() const {
    std::string text;
    for (const crash::Lifeline::Slot& slot : lifeline_->slots) {
      if (!slot.is_busy) continue;
      text += fmt::format("\n  under way: {}, positions {} to {}", printable(slot.topic.data()), slot.first_position,
                          slot.last_position);
    }
    return "; no record is blamed" + text;
  }

  Supervised failure(const char* type, std::string message) const {
    Report report = so_far_.value_or(Report());
    report.state = RunState::failed;
    report.error = Error{Category::fatal, type, std::move(message)};
    return {report};
  }

  const Pipeline& pipeline_;
  const Options& options_;
  Clock clock_;
  std::shared_ptr<crash::Lifeline> lifeline_ = shared_lifeline();
  std::optional<Report> so_far_;
  Duration deadline_ = Duration::max();
  bool is_final_ = false;
  bool gave_up_ = false;
  bool has_met_poison_ = false;
};

}  // namespace

Supervised supervise(const Pipeline& pipeline, const Options& options,
                     const std::function<Report(const Supervision*)>& shift) {
  return Supervisor(pipeline, options).run(shift);
}

}  // namespace bycatch::host
