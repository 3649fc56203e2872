#pragma once

#include "triage/desk.hpp"
#include "web/server.hpp"

#include <mutex>

namespace bycatch::console {

/// The pipeline that the console is for.
struct Subject {
  /// `FILE` and its `--set` options, as any command takes them.
  std::vector<std::string> file_arguments;
  std::function<triage::Desk()> open_desk;
};

/// Serves the page and its API on loopback, to whoever has the token. Lists and changes are those of the command
/// itself, which it runs with `--json`; a step that crashes in a replay thus never takes the console with it.
class Console {
 public:
  /// Port 0 is any that is free.
  Console(Subject subject, int port);
  const std::string& url() const { return url_; }

 private:
  web::Server::Handler guarded(web::Response (Console::*handler)(const web::Request&));
  std::optional<std::string> objection_to(const web::Request& request) const;

  web::Response page(const web::Request& request);
  web::Response overview(const web::Request& request);
  web::Response letter(const web::Request& request);
  web::Response edit(const web::Request& request);
  web::Response command(const web::Request& request);

  Subject subject_;
  std::string token_;
  std::string url_;
  std::mutex replay_mutex_;
  web::Server server_;
};

}  // namespace bycatch::console
