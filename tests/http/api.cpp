#include "http/api.hpp"

#include <httplib.h>

#include <numeric>

namespace bycatch::test {
namespace {

void share_port(int socket) {
  const int on = 1;
  ::setsockopt(socket, SOL_SOCKET, SO_REUSEPORT, &on, sizeof on);
}

}  // namespace

std::vector<int> ids_in(std::string_view text) {
  constexpr std::string_view key = "\"id\":";
  std::vector<int> ids;
  for (std::size_t at = 0; (at = text.find(key, at)) != std::string_view::npos;) {
    at += key.size();
    ids.push_back(static_cast<int>(std::strtol(std::string(text.substr(at, 12)).c_str(), nullptr, 10)));
  }
  return ids;
}

std::vector<int> range(int end, int first) {
  std::vector<int> numbers(end - first);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

void wait_until(const std::function<bool()>& holds) {
  for (const auto deadline = std::chrono::steady_clock::now() + 30s; !holds(); std::this_thread::sleep_for(10ms))
    ASSERT_TRUE(std::chrono::steady_clock::now() < deadline) << "waited in vain";
}

std::vector<int> Seen::ids() const { return ids_in(body); }
bool Seen::holds(int id) const { return std::ranges::count(ids(), id) > 0; }

// A socket that is bound and does not listen keeps the port from other programs.
Api::Api() : reservation_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  if (::bind(reservation_.number(), generic, size) != 0 || ::getsockname(reservation_.number(), generic, &size) != 0)
    throw std::runtime_error("cannot reserve a port");
  share_port(reservation_.number());
  port_ = ntohs(address.sin_port);
}

Api::~Api() {
  release();
  if (!server_) return;
  server_->stop();
  thread_.join();
}

void Api::serve(Handler handler, const std::string& certificate, const std::string& key) {
  server_ = certificate.empty() ? std::make_unique<httplib::Server>()
                                : std::make_unique<httplib::SSLServer>(certificate.c_str(), key.c_str());
  const auto answer = [this, handler = std::move(handler)](const httplib::Request& request,
                                                           httplib::Response& response) {
    Seen seen{request.method, request.target,      {request.headers.begin(), request.headers.end()},
              request.body,   request.remote_port, std::chrono::steady_clock::now()};
    std::unique_lock lock(mutex_);
    seen.repeat = repeats_[seen.target + seen.body]++;
    seen_.push_back(seen);
    most_at_once_ = std::max(most_at_once_, ++at_once_);
    lock.unlock();
    const Said said = handler(seen);
    lock.lock();
    --at_once_;
    response.status = said.status;
    for (const auto& [name, value] : said.headers) response.set_header(name, value);
    if (said.is_cut_off) {
      response.set_content_provider(10, "application/json", [](std::size_t, std::size_t, auto&) { return false; });
    } else {
      response.set_content(said.body, "application/json");
    }
  };
  server_->Get(".*", answer).Post(".*", answer).Put(".*", answer).Delete(".*", answer);
  server_->new_task_queue = [] { return new httplib::ThreadPool(40); };
  server_->set_keep_alive_max_count(1'000'000).set_tcp_nodelay(true);
  int listener = -1;
  server_->set_socket_options([&](int socket) { share_port(listener = socket); });
  if (!server_->bind_to_port("127.0.0.1", port_)) throw std::runtime_error("cannot listen");
  // The library's own backlog is 5, and a connection that overflows it waits a second.
  ::listen(listener, 256);
  thread_ = std::thread([this] { server_->listen_after_bind(); });
  while (!server_->is_running()) std::this_thread::yield();
}

std::vector<Seen> Api::seen() const {
  const std::scoped_lock lock(mutex_);
  return seen_;
}

std::vector<Seen> Api::seen_with(int id) const {
  std::vector<Seen> all = seen();
  std::erase_if(all, [&](const Seen& each) { return !each.holds(id); });
  return all;
}

int Api::most_at_once() const {
  const std::scoped_lock lock(mutex_);
  return most_at_once_;
}

void Api::release() {
  is_released_ = true;
  is_released_.notify_all();
}

void HttpTest::write_records(int count) const {
  std::string text;
  for (const int id : range(count)) text += fmt::format("{{\"id\":{},\"account\":{}}}\n", id, id % 5);
  write("in.jsonl", text);
}

void HttpTest::with(std::string keys) const {
  for (std::size_t at = 0; (at = keys.find("URL")) != std::string::npos;) keys.replace(at, 3, api.url());
  if (!keys.contains("\nretry:")) keys += "\nretry: {base: 10ms, max: 40ms}";
  write("p.yaml", "name: calls\nsource: {file: in.jsonl}\n" + keys + "\n");
}

void HttpTest::with_step(const std::string& http, const std::string& more) const {
  with("sink: {file: out.jsonl}\nsteps:\n- name: call\n  http: {" + http + "}\n" + more);
}

void HttpTest::with_sink(const std::string& http, const std::string& more) const {
  with("sink:\n  http: {" + http + "}\n" + more);
}

Exit HttpTest::run_on(int records) const {
  write_records(records);
  return wait(start_run());
}

void HttpTest::expect_end(const Exit& exit, const std::string& expected) {
  EXPECT_EQ(fmt::format("{}: {} {} {}", exit.code, member(exit.out, "written"), member(exit.out, "dead"),
                        member(exit.out, "pending")),
            expected)
      << exit.err;
}

}  // namespace bycatch::test
