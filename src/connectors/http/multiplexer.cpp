#include "connectors/http/multiplexer.hpp"

#include <bycatch/error.hpp>

#include <fmt/format.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>

namespace bycatch::http {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr std::size_t slots_per_shard = 16;
constexpr std::uint64_t bell_tag = UINT64_MAX;

/// A lack of descriptors would look like an outage. A slot needs up to three while it resolves a name.
void make_room_for_sockets(std::size_t slots) {
  constexpr rlim_t for_other_files = 64;
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= 8 * slots + for_other_files) return;
  if (limit.rlim_max < slots + for_other_files) {
    fatal("too_many_files",
          fmt::format("`concurrency` needs more open files than the limit of {}; see `ulimit -n`", limit.rlim_max));
  }
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

Multiplexer::Multiplexer(Transport transport, std::size_t slots)
    : transport_(std::move(transport)),
      epoll_(::epoll_create1(EPOLL_CLOEXEC)),
      bell_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      transfers_(slots) {
  epoll_event event{EPOLLIN, {.u64 = bell_tag}};
  if (!epoll_.is_open() || !bell_.is_open() || ::epoll_ctl(epoll_.number(), EPOLL_CTL_ADD, bell_.number(), &event) != 0)
    fatal("io", fmt::format("cannot wait for sockets: {}", std::strerror(errno)));
  make_room_for_sockets(slots);
}

Multiplexer::~Multiplexer() {
  for (std::size_t slot = 0; slot < transfers_.size(); ++slot) {
    if (transfers_[slot])
      curl_.multi_remove_handle(shards_[slot / slots_per_shard].multi.get(), transfers_[slot]->handle());
  }
  for (Shard& shard : shards_) shard.multi.reset();
}

Multiplexer::Shard& Multiplexer::shard_of(std::size_t slot) {
  while (shards_.size() <= slot / slots_per_shard) {
    shards_.push_back({this, static_cast<std::uint32_t>(shards_.size()), {curl_.multi_init(), curl_.multi_cleanup}});
    CURLM* const multi = shards_.back().multi.get();
    if (multi == nullptr) throw std::bad_alloc();
    check(curl_.multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, &watch_socket));
    check(curl_.multi_setopt(multi, CURLMOPT_SOCKETDATA, &shards_.back()));
    check(curl_.multi_setopt(multi, CURLMOPT_TIMERFUNCTION, &set_timer));
    check(curl_.multi_setopt(multi, CURLMOPT_TIMERDATA, &shards_.back()));
    // By default the cache shrinks with the requests under way, and each lull would close connections.
    check(curl_.multi_setopt(multi, CURLMOPT_MAXCONNECTS, static_cast<long>(2 * slots_per_shard)));
  }
  return shards_[slot / slots_per_shard];
}

void Multiplexer::start(std::size_t slot, const Request& request, const std::string& authorization) {
  const Shard& shard = shard_of(slot);
  std::unique_ptr<Transfer>& transfer = transfers_[slot];
  if (!transfer) transfer = std::make_unique<Transfer>(transport_);
  transfer->prepare(request, authorization);
  check(curl_.multi_add_handle(shard.multi.get(), transfer->handle()));
}

void Multiplexer::wait(Instant limit, std::vector<Arrival>& arrivals) {
  // It is a timer that sets a new request going.
  run_timers(arrivals);
  for (const Shard& shard : shards_) limit = std::min(limit, shard.timer);
  const auto left = std::clamp<steady_clock::duration>(limit - steady_clock::now(), 0s, arrivals.empty() ? 1s : 0s);
  std::array<epoll_event, 64> events;
  const int count = ::epoll_wait(epoll_.number(), events.data(), events.size(),
                                 static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count()));
  if (count < 0 && errno != EINTR) fatal("io", fmt::format("cannot wait for sockets: {}", std::strerror(errno)));

  for (int index = 0; index < count; ++index) {
    const std::uint64_t tag = events[index].data.u64;
    const std::uint32_t ready = events[index].events;
    if (eventfd_t rings = 0; tag == bell_tag) {
      ::eventfd_read(bell_.number(), &rings);
      continue;
    }
    // Reading or writing finds out what an error is, and still gets a reply that came before it.
    const int readable = (ready & (EPOLLIN | EPOLLHUP | EPOLLERR)) != 0 ? CURL_CSELECT_IN : 0;
    const int writable = (ready & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0;
    act(shards_[tag >> 32U], static_cast<curl_socket_t>(tag), readable | writable, arrivals);
  }
}

void Multiplexer::wake() { ::eventfd_write(bell_.number(), 1); }

void Multiplexer::run_timers(std::vector<Arrival>& arrivals) {
  const Instant now = steady_clock::now();
  for (Shard& shard : shards_) {
    if (shard.timer > now) continue;
    shard.timer = Instant::max();
    act(shard, CURL_SOCKET_TIMEOUT, 0, arrivals);
  }
}

void Multiplexer::act(Shard& shard, curl_socket_t socket, int events, std::vector<Arrival>& arrivals) {
  int left = 0;
  check(curl_.multi_socket_action(shard.multi.get(), socket, events, &left));
  while (const CURLMsg* const message = curl_.multi_info_read(shard.multi.get(), &left)) {
    std::size_t slot = shard.index * slots_per_shard;
    while (!transfers_[slot] || transfers_[slot]->handle() != message->easy_handle) ++slot;
    arrivals.push_back({slot, transfers_[slot]->finish(message->data.result)});
    check(curl_.multi_remove_handle(shard.multi.get(), transfers_[slot]->handle()));
  }
}

void Multiplexer::check(CURLMcode code) const {
  if (code != CURLM_OK) fatal("libcurl", fmt::format("libcurl failed: {}", curl_.multi_strerror(code)));
}

int Multiplexer::watch_socket(CURL* /*easy*/, curl_socket_t socket, int what, void* shard, void* /*socket_data*/) {
  const Shard& self = *static_cast<Shard*>(shard);
  const int epoll = self.owner->epoll_.number();
  if (what == CURL_POLL_REMOVE) {
    ::epoll_ctl(epoll, EPOLL_CTL_DEL, socket, nullptr);
    return 0;
  }
  epoll_event event{((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) | ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U),
                    {.u64 = std::uint64_t{self.index} << 32U | static_cast<std::uint32_t>(socket)}};
  if (::epoll_ctl(epoll, EPOLL_CTL_ADD, socket, &event) == 0) return 0;
  return errno == EEXIST ? ::epoll_ctl(epoll, EPOLL_CTL_MOD, socket, &event) : -1;
}

int Multiplexer::set_timer(CURLM* /*multi*/, long milliseconds, void* shard) {
  static_cast<Shard*>(shard)->timer =
      milliseconds < 0 ? Instant::max() : steady_clock::now() + std::chrono::milliseconds(milliseconds);
  return 0;
}

}  // namespace bycatch::http
