#pragma once

#include "io/descriptor.hpp"
#include "support/folder.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

namespace httplib {
class Server;
}

namespace bycatch::test {

using namespace std::chrono_literals;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

/// A request, as the server saw it.
struct Seen {
  std::string method;
  std::string target;
  std::map<std::string, std::string> headers;
  std::string body;
  int client_port = 0;
  std::chrono::steady_clock::time_point at;
  int repeat = 0;  ///< How many came before it with the same target and body.

  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
  /// Each `"id":` in the body.
  std::vector<int> ids() const;
  bool holds(int id) const;
};

struct Said {
  int status = 200;
  std::string body = "{}";
  std::map<std::string, std::string> headers{};
  bool is_cut_off = false;  ///< The connection closes before the body.
};

/// An HTTP server on a loopback port, which refuses connections until `serve` is called.
class Api {
 public:
  using Handler = std::function<Said(const Seen&)>;

  Api();
  ~Api();

  /// The handler runs on many threads. With the paths of a certificate and its key, the server speaks TLS.
  void serve(Handler handler, const std::string& certificate = {}, const std::string& key = {});
  int port() const { return port_; }
  std::string url() const { return fmt::format("http://127.0.0.1:{}", port_); }
  std::vector<Seen> seen() const;
  std::vector<Seen> seen_with(int id) const;
  int most_at_once() const;
  /// For a handler: waits until `release`, or the end of the test.
  void hold() const { is_released_.wait(false); }
  void release();

 private:
  Descriptor reservation_;
  int port_ = 0;
  std::unique_ptr<httplib::Server> server_;
  std::thread thread_;
  std::atomic<bool> is_released_ = false;
  mutable std::mutex mutex_;
  std::vector<Seen> seen_;
  std::map<std::string, int> repeats_;
  int at_once_ = 0;
  int most_at_once_ = 0;
};

/// Fails the test if that takes half a minute.
void wait_until(const std::function<bool()>& holds);
std::vector<int> ids_in(std::string_view text);
std::vector<int> range(int end, int first = 0);

/// A folder in which `p.yaml` takes `in.jsonl` through an API. `URL` in a pipeline stands for that API's.
class HttpTest : public testing::Test, public Folder {
 protected:
  void write_records(int count) const;
  /// `more` holds the pipeline's other keys. Unless it has `retry`, backoffs are short.
  void with_step(const std::string& http, const std::string& more = {}) const;
  void with_sink(const std::string& http, const std::string& more = {}) const;
  void with(std::string keys) const;

  pid_t start_run() const { return start("exec bycatch run p.yaml --json"); }
  Exit run_on(int records) const;
  /// `expected` is `EXIT: WRITTEN DEAD PENDING`.
  static void expect_end(const Exit& exit, const std::string& expected);
  std::string status(const std::string& key) const { return member(run("bycatch status p.yaml --json").out, key); }
  std::vector<std::string> letters() const { return lines_of(run("bycatch dlq export p.yaml").out); }
  std::vector<int> written() const { return ids_in(read("out.jsonl")); }

  Api api;
};

}  // namespace bycatch::test
