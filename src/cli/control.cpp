// The commands that steer a running pipeline. Each is a request in the store, and returns once it has taken effect.

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "core/text.hpp"
#include "host/switchboard.hpp"
#include "json/writer.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bycatch::cli {
namespace {

using namespace std::chrono_literals;

class Remote {
 public:
  explicit Remote(const Invocation& invocation)
      : invocation_(invocation), folder_(invocation.files, invocation.state()) {}

  /// False if no run is going on, or it ended first. A refusal is thrown.
  bool request(const char* kind, const std::string& argument = {}) {
    if (const auto run = folder_.run_elsewhere())
      fatal(usage_error, fmt::format("the pipeline runs as {}; give this command there", printable(*run)));
    if (!wait_until([&] { return folder_.open_to_read() != nullptr; })) return false;
    mailbox_ = folder_.mailbox();
    sql::Mailbox& mailbox = *mailbox_;
    std::int64_t id = mailbox.post(kind, argument);
    const std::shared_ptr<void> withdraws(nullptr, [&](void*) {
      try {
        mailbox.withdraw(id);
      } catch (const Exception&) {  // NOLINT(bugprone-empty-catch): the store is out of reach; the next run drops it
      }
    });
    wait_until([&] {
      const auto answer = mailbox.answer_to(id);
      if (!answer) id = mailbox.post(kind, argument);
      return answer && answer->is_given;
    });
    const auto answer = mailbox.answer_to(id).value_or(sql::Mailbox::Answer());
    // The problems of a file say `error:` themselves.
    if (answer.refusal) {
      fatal(answer.refusal->contains(": error: ") ? config::invalid_file : usage_error,
            std::string(trim(*answer.refusal)) + "\n  the pipeline goes on as it was");
    }
    return answer.is_given;
  }

  /// False if the run ended first.
  template <class Condition>
  bool wait_until(Condition holds) {
    constexpr Duration limit = 60s;
    for (const Duration start = clock_.steady(); folder_.is_locked_by_another(); std::this_thread::sleep_for(10ms)) {
      if (holds()) return true;
      if (clock_.steady() - start > limit)
        fatal("no_answer", fmt::format("the pipeline has not done so within {}", duration_text(limit)));
    }
    return false;
  }

  std::string notice(const char* name) { return mailbox_->notices()[name]; }
  /// That of each copy.
  std::vector<std::string> activities() {
    std::vector<std::string> all;
    for (sql::Mailbox::Running& copy : mailbox_->copies()) all.push_back(copy.notices[host::activity_notice]);
    if (all.empty()) all.push_back(notice(host::activity_notice));
    return all;
  }

  [[noreturn]] void refuse() const {
    fatal("not_running",
          fmt::format("the pipeline is not running\n  to start it: {}", invocation_.command_line("run")));
  }

  ExitCode conclude(const std::string& text) const {
    if (invocation_.arguments.json) return status(invocation_);
    print(text + "\n");
    return ok;
  }

 private:
  const Invocation& invocation_;
  StateFolder folder_;
  Clock clock_;
  std::unique_ptr<sql::Mailbox> mailbox_;
};

ExitCode stop(const Invocation& invocation, const char* kind) {
  Remote remote(invocation);
  if (!remote.request(kind)) return remote.conclude("The pipeline is not running.");
  remote.wait_until([] { return false; });
  return remote.conclude(fmt::format("Stopped.\nTo continue: {}", invocation.command_line("run")));
}

}  // namespace

ExitCode pause(const Invocation& invocation) {
  Remote remote(invocation);
  const auto is_paused = [](const std::string& activity) { return activity == name_of(Vitals::Activity::paused); };
  if (!remote.request(host::pause_request) ||
      !remote.wait_until([&] { return std::ranges::all_of(remote.activities(), is_paused); })) {
    remote.refuse();
  }
  return remote.conclude(fmt::format("Paused.\nTo continue: {}", invocation.command_line("resume")));
}

ExitCode resume(const Invocation& invocation) {
  Remote remote(invocation);
  if (!remote.request(host::resume_request)) remote.refuse();
  // An outage may keep it paused, or the error rate may pause it again at once.
  int looks = 0;
  const auto pauses = [](const std::string& activity) {
    return activity == name_of(Vitals::Activity::paused) || activity == name_of(Vitals::Activity::pausing);
  };
  remote.wait_until([&] { return std::ranges::none_of(remote.activities(), pauses) || ++looks > 50; });
  return remote.conclude(looks > 50 ? "Resumed, but it is paused again: " + remote.notice(host::reason_notice)
                                    : "Resumed.");
}

ExitCode drain(const Invocation& invocation) { return stop(invocation, host::drain_request); }
ExitCode cancel(const Invocation& invocation) { return stop(invocation, host::cancel_request); }

// The running copy validates the file, since it has the environment and the `--set` values that the file needs.
ExitCode update(const Invocation& invocation) {
  Remote remote(invocation);
  if (!remote.request(host::update_request, config::pack(invocation.arguments.file, invocation.files))) {
    invocation.load();
    remote.refuse();
  }
  return remote.conclude(fmt::format("Updated to configuration {}.", remote.notice(host::hash_notice)));
}

}  // namespace bycatch::cli
