#pragma once

#include "support/folder.hpp"

namespace bycatch::test {

/// A PostgreSQL server of the test's own, on a free loopback port. It is running once it is constructed.
class PostgresServer {
 public:
  static constexpr std::string_view password = "open-sesame";

  PostgresServer();
  PostgresServer(const PostgresServer&) = delete;
  PostgresServer& operator=(const PostgresServer&) = delete;
  ~PostgresServer() { stop(); }

  /// One that the tests of a process share.
  static PostgresServer& shared();
  /// The same, running, and with no pipeline's store in it.
  static PostgresServer& emptied();

  /// On the same port and data.
  void start();
  /// As in a crash: sessions are cut, and the next start recovers.
  void stop();
  void restart() {
    stop();
    start();
  }

  /// Of the superuser.
  std::string url(std::string_view database = "postgres") const;
  int port() const { return port_; }
  /// Runs statements, and gives the rows of the last: a line each, with `|` between columns. Errors are thrown.
  std::string sql(const std::string& script) const;

 private:
  Folder folder_;
  int port_ = 0;
  pid_t process_ = 0;
};

}  // namespace bycatch::test
