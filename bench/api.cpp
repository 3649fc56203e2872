// A loopback API that answers each request after 20 ms, and costs little itself: bench_api [FAILING_PERCENT]
// It prints its port. `GET /stats` gives the counts since the last such request.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <string>
#include <unordered_map>
#include <unordered_set>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr Clock::duration latency = 20ms;

std::string reply_of(const std::string& status, const std::string& body) {
  return "HTTP/1.1 " + status + "\r\nContent-Type: application/json\r\nContent-Length: " + std::to_string(body.size()) +
         "\r\n\r\n" + body;
}

class Api {
 public:
  explicit Api(int failing_percent) : failing_percent_(failing_percent) {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    if (::bind(listener_, generic, size) != 0 || ::listen(listener_, 4096) != 0 ||
        ::getsockname(listener_, generic, &size) != 0) {
      std::perror("bench_api");
      std::exit(1);
    }
    watch(listener_);
    watch(timer_);
    std::printf("%d\n", ntohs(address.sin_port));
    std::fflush(stdout);
  }

  [[noreturn]] void serve() {
    std::array<epoll_event, 256> events;
    for (;;) {
      const int count = ::epoll_wait(epoll_, events.data(), events.size(), -1);
      for (int index = 0; index < count; ++index) {
        const int socket = events[index].data.fd;
        if (socket != timer_) socket == listener_ ? accept() : receive(socket);
      }
      send_due();
    }
  }

 private:
  struct Due {
    Clock::time_point at;
    int socket;
    const std::string* reply;
    bool is_healthy;
  };

  void watch(int socket) const {
    epoll_event event{EPOLLIN, {.fd = socket}};
    ::epoll_ctl(epoll_, EPOLL_CTL_ADD, socket, &event);
  }

  void accept() const {
    const int socket = ::accept(listener_, nullptr, nullptr);
    const int on = 1;
    ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    watch(socket);
  }

  void receive(int socket) {
    std::array<char, 16384> piece;
    const ssize_t count = ::recv(socket, piece.data(), piece.size(), 0);
    if (count <= 0) {
      received_.erase(socket);
      std::erase_if(due_, [&](const Due& due) { return due.socket == socket; });
      ::close(socket);
      return;
    }
    std::string& text = received_[socket].append(piece.data(), count);
    const std::size_t head_end = text.find("\r\n\r\n");
    if (head_end == std::string::npos) return;
    constexpr std::string_view length_header = "Content-Length:";
    const std::size_t header = text.find(length_header);
    const std::size_t length = header < head_end ? std::strtoul(&text[header + length_header.size()], nullptr, 10) : 0;
    if (text.size() < head_end + 4 + length) return;
    text.starts_with("GET /stats") ? send_stats(socket) : plan_reply(socket, text.substr(head_end + 4));
    text.clear();
  }

  /// A body that fails does so only the first time.
  void plan_reply(int socket, const std::string& body) {
    const std::size_t hash = std::hash<std::string>()(body);
    const bool is_healthy = static_cast<int>(hash % 100) >= failing_percent_;
    const bool fails = !is_healthy && failed_.insert(hash).second;
    if (calls_++ == 0) first_request_at_ = Clock::now();
    due_.push_back({Clock::now() + latency, socket, fails ? &failure_ : &success_, is_healthy});
  }

  void send_due() {
    const Clock::time_point now = Clock::now();
    for (; !due_.empty() && due_.front().at <= now; due_.pop_front()) {
      const Due& due = due_.front();
      ::send(due.socket, due.reply->data(), due.reply->size(), MSG_NOSIGNAL);
      healthy_ += due.is_healthy ? 1 : 0;
      if (due.is_healthy) last_healthy_at_ = now;
    }
    const Clock::time_point next = due_.empty() ? Clock::time_point() : due_.front().at;
    if (next == timer_at_) return;
    timer_at_ = next;
    const itimerspec setting{{}, {next.time_since_epoch() / 1s, next.time_since_epoch() % 1s / 1ns}};
    ::timerfd_settime(timer_, TFD_TIMER_ABSTIME, &setting, nullptr);
  }

  void send_stats(int socket) {
    const double seconds = std::chrono::duration<double>(last_healthy_at_ - first_request_at_).count();
    const std::string reply =
        reply_of("200 OK", "{\"calls\":" + std::to_string(calls_) + ",\"healthy\":" + std::to_string(healthy_) +
                               ",\"healthy_seconds\":" + std::to_string(seconds) + "}");
    ::send(socket, reply.data(), reply.size(), MSG_NOSIGNAL);
    calls_ = healthy_ = 0;
    failed_.clear();
  }

  const int failing_percent_;
  const int listener_ = ::socket(AF_INET, SOCK_STREAM, 0);
  const int timer_ = ::timerfd_create(CLOCK_MONOTONIC, 0);
  const int epoll_ = ::epoll_create1(0);
  const std::string success_ = reply_of("200 OK", R"({"score":87,"tier":"gold"})");
  const std::string failure_ = reply_of("503 Service Unavailable", R"({"error":"try again"})");
  std::unordered_map<int, std::string> received_;
  std::deque<Due> due_;
  std::unordered_set<std::size_t> failed_;
  Clock::time_point timer_at_;
  Clock::time_point first_request_at_;
  Clock::time_point last_healthy_at_;
  long calls_ = 0;
  long healthy_ = 0;
};

}  // namespace

int main(int argc, char** argv) { Api(argc > 1 ? std::stoi(argv[1]) : 0).serve(); }
