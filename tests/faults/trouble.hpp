#pragma once

#include "support/deals.hpp"

#include <csignal>
#include <map>
#include <thread>

namespace bycatch::test {

using namespace std::chrono_literals;

/// A folder with `p.yaml`, whose one step does what each record's `do` says.
class TroubleTest : public testing::Test, public Folder {
 protected:
  static constexpr const char* command = BYCATCH_BINARY_DIR "/examples/troublemaker";

  TroubleTest() { write_pipeline(""); }
  ~TroubleTest() override {
    if (process_ == 0) return;
    ::kill(process_, SIGKILL);
    wait(process_);
  }

  void write_pipeline(const std::string& more_steps, const std::string& more_keys = {}) const {
    write("p.yaml", fmt::format("name: t\nsource: {{file: {{path: in.jsonl}}}}\nsink: {{file: {{path: out.jsonl}}}}\n"
                                "steps:\n  - trouble: {{down_while: down}}\n{}\n{}\n",
                                more_steps, more_keys));
  }
  static std::string records(int first, int end, const std::map<int, std::string>& trouble = {},
                             const std::string& usually = {}) {
    std::string text;
    for (int id = first; id < end; ++id)
      text += fmt::format("{{\"id\":{},\"do\":\"{}\"}}\n", id, trouble.contains(id) ? trouble.at(id) : usually);
    return text;
  }
  static std::string without(const std::string& text, const std::map<int, std::string>& trouble) {
    std::string rest;
    for (const std::string& line : lines_of(text)) {
      if (!trouble.contains(std::stoi(line.substr(6)))) rest += line + "\n";
    }
    return rest;
  }

  Exit run_through(const std::string& options = {}) const {
    return run(fmt::format("{} run p.yaml --json {}", command, options));
  }
  void start_run(const std::string& options = {}) {
    process_ = start(fmt::format("exec {} run p.yaml --json {}", command, options));
  }
  Exit end_of_run() { return wait(std::exchange(process_, 0)); }
  /// The process that the supervisor started.
  pid_t worker() const {
    const std::string children = run(fmt::format("cat /proc/{0}/task/{0}/children", process_)).out;
    return children.empty() ? 0 : std::stoi(children);
  }

  std::string status(const char* field) const { return member(run("bycatch status p.yaml --json").out, field); }
  template <class Condition>
  static bool soon(Condition holds) {
    for (int tries = 0; tries < 1500; ++tries, std::this_thread::sleep_for(10ms)) {
      if (holds()) return true;
    }
    return false;
  }
  bool status_becomes(const char* field, const std::string& value) const {
    return soon([&] { return status(field) == value; });
  }
  std::vector<std::string> letters() const { return lines_of(run("bycatch dlq export p.yaml").out); }
  static std::string counts(const Exit& exit, const std::string& prefix = {}) {
    return fmt::format("{} {} {}", member(exit.out, prefix + "read"), member(exit.out, prefix + "written"),
                       member(exit.out, prefix + "dead"));
  }

  pid_t process_ = 0;
};

}  // namespace bycatch::test
