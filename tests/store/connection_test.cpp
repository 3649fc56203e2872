#include "pq/connection.hpp"
#include "support/postgres_server.hpp"

#include <bycatch/error.hpp>

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace bycatch::test {
namespace {

template <class Action>
Error error_of(Action action) {
  try {
    action();
  } catch (const Exception& exception) {
    return exception.error();
  }
  return {};
}

Error error_of_connecting(const std::string& url) {
  return error_of([&] { pq::Connection(url, "it"); });
}

TEST(Connection, TellsWhatMayPassFromWhatWillNot) {
  PostgresServer server;
  pq::Connection connection(server.url(), "it");
  EXPECT_EQ(connection.run("SELECT $1::int + 1", {"2"}).view(0, 0), "3");
  EXPECT_EQ(connection.attempt("SELECT $1::int", {"x"}).error().fault(), pq::Fault::data);
  EXPECT_EQ(connection.attempt("TABLE missing").error().fault(), pq::Fault::lasting);
  EXPECT_EQ(connection.attempt("SELECT $1::int", {std::string(PostgresServer::password)}).error().message,
            "invalid input syntax for type integer: \"***\"");

  const auto url_of = [&](const char* user) {
    return fmt::format("postgresql://{}@127.0.0.1:{}/postgres", user, server.port());
  };
  server.sql("CREATE USER crowded PASSWORD 'word' CONNECTION LIMIT 0");
  EXPECT_EQ(error_of_connecting(url_of("crowded:word")).type, setback_error);
  EXPECT_EQ(error_of_connecting(url_of("postgres:wrong")).type, "postgres");
  EXPECT_EQ(error_of_connecting(url_of("postgres")).type, "postgres");
  EXPECT_EQ(error_of_connecting(server.url("missing")).type, "postgres");
  EXPECT_THAT(error_of_connecting("postgresql://a:hidden@[").message,
              testing::AllOf(testing::HasSubstr("`url`"), testing::Not(testing::HasSubstr("hidden"))));

  server.stop();
  EXPECT_EQ(error_of([&] { connection.run("SELECT 1"); }).type, setback_error);
  EXPECT_EQ(error_of_connecting(server.url()).type, setback_error);
  server.start();
  EXPECT_EQ(server.sql("SELECT 1, 2"), "1|2\n");
}

}  // namespace
}  // namespace bycatch::test
