#include "triage/letters.hpp"

namespace bycatch::test {
namespace {

class OnPostgres : public TriageTest {
 protected:
  OnPostgres() {
    store_url = server.url();
    configure();
  }
  std::string status(std::string_view name, std::string_view options = {}) const {
    return member(run(fmt::format("bycatch status p.yaml --json {}", options)).out, name);
  }

  PostgresServer& server = PostgresServer::emptied();
};

TEST_F(OnPostgres, ARunGoesOnFromAnotherMachineAndAnyClientReadsItsLetters) {
  EXPECT_EQ(counts(run_on(deals(100))), "100 96 4");
  EXPECT_FALSE(has(".bycatch/deals/state.db"));
  EXPECT_EQ(counts(run_on(deals(150), "--set state_dir=elsewhere"), "this_run."), "50 48 2");
  EXPECT_EQ(server.sql("SELECT position, category, failed_at FROM bycatch_deals.dead_letter_queue WHERE id = 1"),
            "8|validation|" + letter(1, "failed_at") + "\n");
  EXPECT_THAT(run("bycatch status elsewhere").err, HasSubstr("BYCATCH_STORE_URL"));
  EXPECT_EQ(counts(run(fmt::format("BYCATCH_STORE_URL={} bycatch status elsewhere --json", store_url))), "150 144 6");

  server.sql("CREATE VIEW bycatch_deals.mine AS SELECT count(*) FROM bycatch_deals.dead_letter_queue");
  EXPECT_EQ(run("bycatch reset p.yaml --yes --set state_dir=third").code, 0);
  EXPECT_EQ(status("state"), "new");
  EXPECT_EQ(server.sql("TABLE bycatch_deals.mine"), "0\n");
  EXPECT_EQ(counts(run_on(deals(50))), "50 48 2");
}

TEST_F(OnPostgres, CommandsOnAnotherMachineSeeAndSteerARunThatOutlastsTheServer) {
  configure("", "retry: {base: 20ms, max: 100ms}", "path: in.jsonl, follow: true");
  const auto afar = [&](std::string_view command) {
    return run(fmt::format("bycatch {} p.yaml --set state_dir=afar", command));
  };
  write("in.jsonl", deals(100));
  server.stop();
  Background running(*this, "bycatch run p.yaml 2>log");
  ASSERT_TRUE(eventually([&] { return has("log") && read("log").contains("trying again"); }));
  server.start();
  ASSERT_TRUE(eventually([&] { return status("read") == "100"; }));
  EXPECT_THAT(afar("status").out, testing::ContainsRegex("Copies:\n  process [0-9]+ on .*, leads"));
  EXPECT_THAT(afar("run").err, HasSubstr("already running, as process"));
  EXPECT_THAT(afar("reset --yes").err, HasSubstr("is running"));

  server.stop();
  append("in.jsonl", deals(100, 100));
  server.start();
  ASSERT_TRUE(eventually([&] { return status("read") == "200"; }));
  EXPECT_EQ(afar("pause").code, 0);
  EXPECT_EQ(status("state"), "paused");
  EXPECT_EQ(afar("resume").code, 0);
  EXPECT_EQ(run("bycatch update p.yaml").code, 0);
  EXPECT_THAT(afar("drain").out, HasSubstr("Stopped"));
  EXPECT_EQ(running.stop(0).code, 0);
  EXPECT_EQ(ledger(), "200 192 0 8 0");
  EXPECT_EQ(lines_of(read("out.jsonl")).size(), 192);
  EXPECT_THAT(read("log"), Not(HasSubstr(PostgresServer::password)));
}

TEST_F(OnPostgres, ConnectionsThatAreCutAtAnyMomentLoseAndDoubleNothing) {
  configure("", "retry: {base: 1ms, max: 5ms}\ndead_letters: {forward: [{file: copies.jsonl}]}",
            "path: in.jsonl, follow: true");
  write("in.jsonl", deals(500));
  Background running(*this, "bycatch run p.yaml");
  ASSERT_TRUE(eventually([&] { return status("read") == "500"; }));
  for (int round = 1; round < 30; ++round) {
    append("in.jsonl", deals(500, 500 * round));
    server.sql(fmt::format(
        "SELECT pg_sleep({}); SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = "
        "'bycatch' AND pid != pg_backend_pid()",
        0.002 * round));
  }
  ASSERT_TRUE(eventually([&] { return lines_of(read("copies.jsonl")).size() >= 600; }));
  EXPECT_EQ(running.stop(SIGTERM).code, 0);
  EXPECT_EQ(ledger(), "15000 14400 0 600 0");
  EXPECT_EQ(lines_of(read("out.jsonl")).size(), 14400);
  EXPECT_EQ(read("copies.jsonl"), dlq("export").out);
}

TEST_F(OnPostgres, TheConsoleShowsAndReplaysLettersFromAnotherMachine) {
  run_on(renamed_deals(3));
  configure("aliases: [total]");
  Background console(*this, "bycatch ui p.yaml --set state_dir=afar >url");
  ASSERT_TRUE(eventually([&] { return has("url") && read("url").contains('\n'); }));
  write("ask.py", R"(import http.client, sys, urllib.parse
url = urllib.parse.urlsplit(open("url").readline().strip())
connection = http.client.HTTPConnection(url.netloc)
connection.request(sys.argv[1], f"/api/{sys.argv[2]}&{url.query}")
print(connection.getresponse().read().decode()))");
  EXPECT_EQ(member(run("python3 ask.py GET groups?").out, "count"), "3");
  EXPECT_THAT(run("python3 ask.py GET letter?id=2").out, HasSubstr("required, but missing"));
  run("python3 ask.py POST replay?id=2");
  EXPECT_EQ(ledger(), "3 1 0 2 0");
}

TEST_F(OnPostgres, AWrongUrlStopsTheRunAndIsNotShown) {
  const std::string host = fmt::format("127.0.0.1:{}", server.port());
  for (const auto& [url, code, cause] :
       {std::tuple("postgresql://postgres:hush-hush@" + host + "/postgres", 1, "password authentication failed"),
        {server.url("missing"), 1, "\"missing\" does not exist"},
        {"postgresql://postgres:hush-hush@[", 2, "not a PostgreSQL URL"},
        {"", 2, "url"}}) {
    configure();
    run("sed -i 's|^store:.*|store: {postgres: {url: \"${URL}\"}}|' p.yaml");
    for (const char* command : {"run", "status"}) {
      const Exit exit = run(fmt::format("touch in.jsonl; URL='{}' bycatch {} p.yaml", url, command));
      EXPECT_EQ(exit.code, code) << url;
      EXPECT_THAT(exit.err, HasSubstr(cause));
      EXPECT_THAT(exit.out + exit.err, Not(testing::ContainsRegex("hush-hush|open-sesame")));
    }
  }
}

TEST_F(OnPostgres, AFolderWithAnSqliteStoreIsNotLeftBehind) {
  store_url.clear();
  configure();
  run_on(deals(50));
  EXPECT_THAT(run("bycatch run p.yaml --set store.postgres.url=" + server.url()).err,
              HasSubstr("holds an SQLite store"));
}

}  // namespace
}  // namespace bycatch::test
