#include "support/postgres_server.hpp"

#include "pq/connection.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>
#include <utility>

namespace bycatch::test {
namespace {

constexpr const char* launcher = "'" BYCATCH_SOURCE_DIR "/tools/postgres.sh'";

int free_port() {
  const int socket = ::socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  const bool is_bound = ::bind(socket, generic, size) == 0 && ::getsockname(socket, generic, &size) == 0;
  ::close(socket);
  if (!is_bound) throw std::runtime_error("there is no free port");
  return ntohs(address.sin_port);
}

}  // namespace

PostgresServer::PostgresServer() : port_(free_port()) {
  // initdb takes seconds, so its work is kept in the build folder.
  const Exit made = folder_.run(fmt::format(R"(set -e
kept='{0}'/tests/postgres-$UID-$(ls -v /usr/lib/postgresql | tail -1).tar
[ -f "$kept" ] && exec tar -xf "$kept"
{2} init {1} --wal-segsize 1
tar -cf "$kept.$$" data; mv "$kept.$$" "$kept")",
                                            BYCATCH_BINARY_DIR, password, launcher));
  if (made.code != 0) throw std::runtime_error("cannot make a PostgreSQL cluster: " + made.err);
  start();
}

PostgresServer& PostgresServer::shared() {
  static PostgresServer server;
  return server;
}

PostgresServer& PostgresServer::emptied() {
  PostgresServer& server = shared();
  if (server.process_ == 0) server.start();
  const std::string drops =
      server.sql("SELECT format('DROP SCHEMA %I CASCADE;', nspname) FROM pg_namespace WHERE nspname ^@ 'bycatch_'");
  if (!drops.empty()) server.sql(drops);
  return server;
}

void PostgresServer::start() {
  // No test cuts this machine's power, so nothing need be synced.
  process_ = folder_.start(fmt::format("exec {} serve {} -c fsync=off -c shared_buffers=32MB", launcher, port_));
  for (int tries = 0; PQ(ping)(url().c_str()) != PQPING_OK; ++tries) {
    if (::waitpid(process_, nullptr, WNOHANG) != 0) {
      throw std::runtime_error("PostgreSQL did not start: " +
                               folder_.read(fmt::format(".{}.err", std::exchange(process_, 0))));
    }
    if (tries == 6000) throw std::runtime_error("PostgreSQL does not answer");
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

void PostgresServer::stop() {
  if (process_ == 0) return;
  ::kill(process_, SIGQUIT);
  folder_.wait(std::exchange(process_, 0));
}

std::string PostgresServer::url(std::string_view database) const {
  return fmt::format("postgresql://postgres:{}@127.0.0.1:{}/{}", password, port_, database);
}

std::string PostgresServer::sql(const std::string& script) const {
  const pq::Rows rows = pq::Connection(url(), "the test's server").run_script(script);
  std::string text;
  for (int row = 0; row < rows.count(); ++row) {
    for (int column = 0; column < rows.columns(); ++column)
      text += fmt::format("{}{}", rows.view(row, column), column + 1 < rows.columns() ? '|' : '\n');
  }
  return text;
}

}  // namespace bycatch::test
