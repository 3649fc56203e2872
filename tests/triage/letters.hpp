#pragma once

#include "support/deals.hpp"
#include "support/postgres_server.hpp"

#include <chrono>
#include <csignal>
#include <thread>
#include <utility>

namespace bycatch::test {

/// Deals numbered from `first`, whose `amount` is called `total`.
inline std::string renamed_deals(int count, int first = 0) {
  std::string text;
  for (int id = first; id < first + count; ++id) text += fmt::format("{{\"id\":{0},\"total\":{0}}}\n", id);
  return text;
}

/// A folder with `p.yaml`, which requires `amount` and never pauses. With `BYCATCH_TEST_ON_POSTGRES` in the
/// environment, its store is PostgreSQL.
class TriageTest : public DealsTest {
 protected:
  TriageTest() {
    if (std::getenv("BYCATCH_TEST_ON_POSTGRES") != nullptr) store_url = PostgresServer::emptied().url();
    configure();
  }

  /// `amount` is added to the keys of that field, and `more` to those of the file.
  void configure(std::string_view amount = {}, std::string_view more = {}, std::string_view source = "path: in.jsonl") {
    write("p.yaml", fmt::format(R"(name: deals
source: {{file: {{{}}}}}
thresholds: {{warn: off, alert: off, pause: off}}
steps:
  - name: clean
    fields:
      id: {{required: true}}
      amount: {{type: float, min: 0, required: true, {}}}
sink: {{file: {{path: out.jsonl}}}}
{}{})",
                                source, amount, store_line(), more));
  }

  std::string store_line() const { return store_url.empty() ? "" : "store: {postgres: '" + store_url + "'}\n"; }

  /// The options for another store, which is empty.
  std::string new_store(const std::string& name) const {
    run("rm -rf " + name);
    if (store_url.empty()) return "--set state_dir=" + name;
    const PostgresServer& server = PostgresServer::shared();
    server.sql("DROP DATABASE IF EXISTS " + name);
    server.sql("CREATE DATABASE " + name + " STRATEGY file_copy");
    return fmt::format("--set state_dir={} --set store.postgres={}", name, server.url(name));
  }

  Exit dlq(std::string_view command, std::string_view options = {}) const {
    return run(fmt::format("bycatch dlq {} p.yaml {}", command, options));
  }
  std::string letter(int id, std::string_view name) const {
    return member(dlq("show", fmt::format("{} --json", id)).out, name);
  }

  /// Some members of an object, with spaces between them.
  static std::string members(std::string_view object, std::initializer_list<std::string_view> names) {
    std::vector<std::string> values;
    for (const std::string_view name : names) values.push_back(member(object, name));
    return fmt::format("{}", fmt::join(values, " "));
  }
  /// One member of each line.
  static std::vector<std::string> column(std::string_view lines, std::string_view name) {
    std::vector<std::string> values;
    for (const std::string& line : lines_of(lines)) values.push_back(member(line, name));
    return values;
  }
  /// `read written pending dead discarded`
  std::string ledger() const {
    return members(run("bycatch status p.yaml --json").out, {"read", "written", "pending", "dead", "discarded"});
  }

  /// Whether the file has exactly one line for each id from 0.
  bool holds_each_once(std::string_view file, int count) const {
    return run(fmt::format("sed 's/^{{\"id\":\\([0-9]*\\).*/\\1/' {} | sort -n | cmp - <(seq 0 {})", file, count - 1))
               .code == 0;
  }

  template <class Condition>
  static bool eventually(Condition holds) {
    for (int tries = 0; tries < 3000 && !holds(); ++tries) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return holds();
  }

  std::string store_url;
};

/// A command in the background, which is killed if the test ends first.
class Background {
 public:
  Background(const Folder& folder, const std::string& command)
      : folder_(folder), process_(folder.start("exec " + command)) {}
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background() {
    if (process_ != 0) stop(SIGKILL);
  }

  Exit stop(int signal) {
    ::kill(process_, signal);
    return folder_.wait(std::exchange(process_, 0));
  }

 private:
  const Folder& folder_;
  pid_t process_;
};

}  // namespace bycatch::test
