#pragma once

#include "support/deals.hpp"
#include "support/postgres_server.hpp"

namespace bycatch::test {

class DatabaseTest : public DealsTest {
 protected:
  /// Writes `p.yaml`, with no steps, from the sink's keys other than its URL.
  void configure(std::string_view keys = "table: t", std::string_view more = "") const {
    write("p.yaml", fmt::format("name: p\nsource: {{file: {{path: {}}}}}\nthresholds: {{pause: off}}\n"
                                "retry: {{base: 20ms, max: 100ms}}\nsink:\n  postgres: {{url: '{}', {}}}\n{}\n",
                                input, url, keys, more));
  }
  /// A first run on these records.
  Exit load(std::string_view records, std::string_view keys = "table: t", std::string_view more = "") const {
    run("rm -rf .bycatch");
    write(input, records);
    configure(keys, more);
    return run("bycatch run p.yaml --json");
  }
  /// `position:error_type` of each dead letter.
  std::string dead() const {
    std::string text;
    for (const std::string& letter : letters())
      text += fmt::format("{}{}:{}", text.empty() ? "" : " ", member(letter, "position"), member(letter, "error_type"));
    return text;
  }
  std::string sql(const std::string& script) const { return server.sql(script); }
  std::string url_of(std::string_view role, std::string_view password) const {
    return fmt::format("postgresql://{}:{}@127.0.0.1:{}/postgres", role, password, server.port());
  }

  PostgresServer server;
  std::string url = server.url();
  std::string input = "in.jsonl";
};

}  // namespace bycatch::test
