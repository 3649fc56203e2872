#include "web/server.hpp"

#include "core/text.hpp"

#include <bycatch/error.hpp>

#include <fmt/format.h>
#include <httplib.h>

#include <thread>

namespace bycatch::web {
namespace {

constexpr std::size_t thread_count = 4;

httplib::Server::Handler adapted(const Server::Handler& handler) {
  return [handler](const httplib::Request& from, httplib::Response& to) {
    Request request{from.path, {from.params.begin(), from.params.end()}, {}, from.body};
    for (const auto& [name, value] : from.headers) request.headers[to_lower(name)] = value;
    Response response;
    try {
      response = handler(request);
    } catch (const std::exception& exception) {
      response = {500, "text/plain; charset=utf-8", exception.what()};
    }
    to.status = response.status;
    for (const auto& [name, value] : response.headers) to.set_header(name, value);
    to.set_content(response.body, response.content_type);
  };
}

}  // namespace

struct Server::Parts {
  httplib::Server server;
  std::jthread thread;
};

Server::Server(std::size_t max_body_bytes) : parts_(std::make_unique<Parts>()) {
  httplib::Server& server = parts_->server;
  server.new_task_queue = [] { return new httplib::ThreadPool(thread_count); };
  server.set_payload_max_length(max_body_bytes);
  // A connection that is kept open would hold a thread, and hold up the end of the run.
  server.set_keep_alive_max_count(1);
  server.set_keep_alive_timeout(1);
  server.set_tcp_nodelay(true);
  // The usual options let a second process share the port, and take half of the requests.
  server.set_socket_options([](int socket) {
    const int yes = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
}

Server::~Server() { parts_->server.stop(); }

void Server::get(const std::string& path, const Handler& handler) { parts_->server.Get(path, adapted(handler)); }
void Server::post(const std::string& path, const Handler& handler) { parts_->server.Post(path, adapted(handler)); }

int Server::start(const std::string& host, int port) {
  httplib::Server& server = parts_->server;
  errno = 0;
  const int bound = port == 0 ? server.bind_to_any_port(host) : (server.bind_to_port(host, port) ? port : -1);
  if (bound < 0) {
    fatal("listen", fmt::format("cannot listen on {}:{}: {}", host, port,
                                errno != 0 ? std::generic_category().message(errno) : "there is no such host"));
  }
  parts_->thread = std::jthread([&server] { server.listen_after_bind(); });
  // Until then, `stop` would do nothing.
  while (!server.is_running()) std::this_thread::yield();
  return bound;
}

}  // namespace bycatch::web
