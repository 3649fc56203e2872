#pragma once

#include "connectors/http/transfer.hpp"
#include "io/descriptor.hpp"

#include <deque>

namespace bycatch::http {

using Instant = std::chrono::steady_clock::time_point;

/// Carries many requests at once on one thread, each in a numbered slot. Connections are kept alive.
class Multiplexer {
 public:
  struct Arrival {
    std::size_t slot;
    Reply reply;
  };

  Multiplexer(Transport transport, std::size_t slots);
  Multiplexer(const Multiplexer&) = delete;
  Multiplexer& operator=(const Multiplexer&) = delete;
  ~Multiplexer();

  /// The slot must be free, and the request must stay as it is until its reply arrives.
  void start(std::size_t slot, const Request& request, const std::string& authorization = {});
  /// Moves the requests on. Returns when there is news, after `wake`, or at `limit`.
  void wait(Instant limit, std::vector<Arrival>& arrivals);
  /// From any thread.
  void wake();

 private:
  /// A multi handle with a few slots. libcurl searches all of a handle's connections for each request.
  struct Shard {
    Multiplexer* owner = nullptr;
    std::uint32_t index = 0;
    std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi;
    Instant timer = Instant::max();
  };

  Shard& shard_of(std::size_t slot);
  void act(Shard& shard, curl_socket_t socket, int events, std::vector<Arrival>& arrivals);
  void run_timers(std::vector<Arrival>& arrivals);
  void check(CURLMcode code) const;
  static int watch_socket(CURL* easy, curl_socket_t socket, int what, void* shard, void* socket_data);
  static int set_timer(CURLM* multi, long milliseconds, void* shard);

  const Curl& curl_ = curl();
  Transport transport_;
  Descriptor epoll_;
  Descriptor bell_;
  std::vector<std::unique_ptr<Transfer>> transfers_;  ///< By slot, made when first needed.
  std::deque<Shard> shards_;
};

}  // namespace bycatch::http
