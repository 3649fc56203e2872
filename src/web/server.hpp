#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace bycatch::web {

struct Request {
  std::string path;
  std::map<std::string, std::string> parameters;  ///< Of the query.
  std::map<std::string, std::string> headers;     ///< By name in lower case.
  std::string body;

  /// Empty if it is missing.
  std::string parameter(const std::string& name) const { return parameters.contains(name) ? parameters.at(name) : ""; }
  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
};

struct Response {
  int status = 200;
  std::string content_type{};
  std::string body{};
  std::map<std::string, std::string> headers{};
};

/// A small HTTP server, on threads of its own until it is destroyed. Handlers may run at the same time. One that throws
/// gives a 500 with the error's message.
class Server {
 public:
  using Handler = std::function<Response(const Request&)>;

  explicit Server(std::size_t max_body_bytes = 0);
  ~Server();

  // Before `start`. A path is matched as a regular expression.
  void get(const std::string& path, const Handler& handler);
  void post(const std::string& path, const Handler& handler);

  /// Returns the port, which is a free one if 0 is given.
  int start(const std::string& host, int port);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace bycatch::web
