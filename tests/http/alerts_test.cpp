#include "http/api.hpp"

#include <csignal>

namespace bycatch::test {
namespace {

class Alerts : public HttpTest {
 protected:
  void with_channels(const std::string& channels, const std::string& more = {}) const {
    std::string keys = fmt::format(R"(name: orders
source: {{file: {{path: in.jsonl}}}}
steps:
  - name: clean
    fields: {{id: int, amount: {{type: float, required: true}}}}
sink: {{file: out.jsonl}}
alerts:
  channels: [{}]
{}
)",
                                   channels, more);
    for (std::size_t at = 0; (at = keys.find("URL")) != std::string::npos;) keys.replace(at, 3, api.url());
    write("p.yaml", keys);
  }
  static std::string orders(int count, const char* field = "amount") {
    std::string text;
    for (int id = 0; id < count; ++id) text += fmt::format("{{\"id\":{},\"{}\":42.42}}\n", id, field);
    return text;
  }
  /// These members of each body that was posted to the path.
  std::vector<std::string> posted(const std::string& path, const std::vector<std::string>& members) const {
    std::vector<std::string> all;
    for (const Seen& seen : api.seen()) {
      if (seen.target != path) continue;
      all.emplace_back();
      for (const std::string& name : members) all.back() += (all.back().empty() ? "" : " ") + member(seen.body, name);
    }
    return all;
  }
  void accept_all() {
    api.serve([](const Seen&) { return Said{}; });
  }
};

TEST_F(Alerts, FromOneAlertToFixedWhileThePipelineRuns) {
  accept_all();
  with_channels("{name: team, slack: 'URL/slack'}");
  write("in.jsonl", orders(1000));
  const pid_t process = start("exec bycatch run p.yaml --json --set source.file.follow=true");
  wait_until([&] { return status("written") == "1000"; });

  append("in.jsonl", orders(400'000, "total"));
  wait_until([&] { return status("state") == "paused" && !api.seen().empty(); });
  const std::vector<std::string> groups = lines_of(run("bycatch dlq groups p.yaml --json").out);
  ASSERT_THAT(groups, SizeIs(1));
  const std::string group = member(groups[0], "group");
  const std::string dead = status("dead");
  EXPECT_THAT(posted("/slack", {"text"}),
              ElementsAre(testing::AllOf(HasSubstr("[critical] orders: records are becoming dead letters"),
                                         HasSubstr(status("reason")), HasSubstr(group),
                                         HasSubstr("amount: required, but missing"), Not(HasSubstr("42.42")))));

  run("sed -i 's/required: true/&, aliases: [total]/' p.yaml");
  EXPECT_EQ(member(run("bycatch dlq replay p.yaml --json --dry-run --group " + group).out, "would_fix"), dead);
  EXPECT_EQ(run("bycatch update p.yaml && bycatch resume p.yaml").code, 0);
  EXPECT_EQ(member(run("bycatch dlq replay p.yaml --json --group " + group).out, "fixed"), dead);
  wait_until([&] { return status("written") == "401000" && posted("/slack", {"text"}).back().contains("[resolved]"); });
  ::kill(process, SIGTERM);
  const Exit exit = wait(process);
  expect_end(exit, "0: 401000 0 0");
  EXPECT_THAT(exit.err, testing::ContainsRegex("\nnote: updated to"));
}

TEST_F(Alerts, ARunThatStopsTellsEachChannelBySeverityAndALaterOneResolves) {
  accept_all();
  with_channels(R"({name: a, severity: critical, pagerduty: {routing_key: KEY, url: 'URL/pd'}},
                   {name: b, webhook: {url: 'URL/hook', headers: {X-Team: data}}})");
  for (int runs = 0; runs < 2; ++runs) EXPECT_EQ(run("bycatch run p.yaml").code, 2);
  EXPECT_THAT(posted("/pd", {"event_action", "dedup_key", "routing_key", "payload.severity", "payload.source"}),
              ElementsAre("trigger bycatch/orders/failure KEY critical orders"));
  EXPECT_THAT(posted("/hook", {"details"}), ElementsAre(HasSubstr("no input file matches")));

  write("in.jsonl", orders(10) + "not json\n");
  run("bycatch run p.yaml; echo 'not json' >> in.jsonl; bycatch run p.yaml");
  EXPECT_THAT(posted("/pd", {"event_action", "dedup_key"}), ElementsAre(testing::_, "resolve bycatch/orders/failure"));
  EXPECT_THAT(
      posted("/hook", {"status", "title"}),
      ElementsAre("firing the run has failed", "resolved the run has failed", "firing a new kind of poison record"));
  for (const Seen& seen : api.seen()) EXPECT_EQ(seen.header("X-Team"), seen.target == "/hook" ? "data" : "");
}

TEST_F(Alerts, APauseIsCriticalAndOnByDefaultOnceSomeoneWouldHear) {
  accept_all();
  with_channels("{name: b, webhook: 'URL/hook'}");
  write("in.jsonl", orders(2000, "total"));
  const pid_t process = start("exec bycatch run p.yaml --set source.file.follow=true");
  wait_until([&] { return status("state") == "paused"; });
  wait_until([&] { return !api.seen().empty(); });
  ::kill(process, SIGTERM);
  wait(process);
  EXPECT_THAT(posted("/hook", {"severity", "details"}),
              ElementsAre(testing::AllOf(HasSubstr("critical"), HasSubstr("has paused"))));
}

TEST_F(Alerts, DeliveryIsRetriedAndNeverShowsTheAddress) {
  api.serve([](const Seen& seen) {
    return seen.target == "/gone-SECRET" ? Said{404, "no such hook: gone-SECRET"}
                                         : Said{seen.repeat == 0 ? 429 : 200, "ok", {{"Retry-After", "1"}}};
  });
  with_channels("{name: slow, slack: 'URL/slow-SECRET'}, {name: gone, slack: 'URL/gone-SECRET'}");
  write("in.jsonl", "not json\n" + orders(1));
  const Exit exit = run("bycatch run p.yaml");
  EXPECT_EQ(exit.code, 0);
  EXPECT_THAT(posted("/slow-SECRET", {"text"}), SizeIs(2));
  EXPECT_THAT(posted("/gone-SECRET", {"text"}), SizeIs(1));
  EXPECT_THAT(exit.err, HasSubstr("the channel `gone` refused an alert: HTTP 404"));
  EXPECT_THAT(exit.out + exit.err + run("cat .bycatch/orders/*").out, Not(HasSubstr("SECRET")));
}

TEST_F(Alerts, WhatCouldNotBeDeliveredFollowsInTheNextRun) {
  with_channels("{name: b, webhook: 'URL/hook'}");
  write("in.jsonl", "not json\n");
  const pid_t process = start("exec bycatch run p.yaml");
  wait_until([&] { return read(".bycatch/orders/alerts").contains("notice"); });
  ::kill(process, SIGKILL);
  wait(process);
  accept_all();
  run("bycatch run p.yaml");
  EXPECT_THAT(posted("/hook", {"status", "title"}), ElementsAre("firing a new kind of poison record"));
}

TEST_F(Alerts, TextStaysTextInSlack) {
  accept_all();
  with_channels("{name: team, slack: 'URL/slack'}");
  run("bycatch run p.yaml --set 'source.file.path=<!channel> & <a|b>'");
  EXPECT_THAT(posted("/slack", {"text"}), ElementsAre(HasSubstr("&lt;!channel&gt; &amp; &lt;a|b&gt;")));
}

TEST_F(Alerts, MistakesInTheFileAreNamed) {
  with_channels("{name: a}, {name: a, slack: 'ftp://host'}",
                "  rules: {backlogs: off}\nmetrics: {prometheus: nowhere}");
  const std::string problems = run("bycatch check p.yaml").err;
  for (const char* cause :
       {"exactly one of", "another channel", "must start with https://", "did you mean `backlog`", "HOST:PORT"})
    EXPECT_THAT(problems, HasSubstr(cause));
}

TEST_F(Alerts, AResumeEndsThePageAndASecondPausePagesAgain) {
  accept_all();
  with_channels("{name: a, severity: critical, pagerduty: {routing_key: KEY, url: 'URL/pd'}}");
  write("in.jsonl", orders(2000, "total"));
  const pid_t process = start("exec bycatch run p.yaml --set source.file.follow=true");
  wait_until([&] { return api.seen().size() == 1; });
  run("bycatch resume p.yaml");
  wait_until([&] { return api.seen().size() == 2; });
  append("in.jsonl", orders(2000, "total"));
  wait_until([&] { return api.seen().size() == 3; });
  ::kill(process, SIGTERM);
  wait(process);
  EXPECT_THAT(posted("/pd", {"event_action"}), ElementsAre("trigger", "resolve", "trigger"));
}

TEST_F(Alerts, RecordsThatUseUpTheirRetriesAreAPoisonGroup) {
  api.serve([](const Seen& seen) { return Said{seen.target == "/api" && seen.holds(3) ? 500 : 200}; });
  with_sink("url: 'URL/api'", "alerts: {channels: [{name: b, webhook: 'URL/hook'}]}");
  expect_end(run_on(20), "0: 19 1 0");
  EXPECT_THAT(posted("/hook", {"title"}), testing::Contains("a new kind of poison record"));
}

TEST_F(Alerts, ASmallBatchThatDiesWholeAlertsAndAResetLetsThatResolve) {
  accept_all();
  with_channels("{name: b, webhook: 'URL/hook'}");
  write("in.jsonl", orders(3, "total"));
  run("bycatch run p.yaml; bycatch reset p.yaml --yes");
  write("in.jsonl", orders(3));
  run("bycatch run p.yaml");
  EXPECT_THAT(posted("/hook", {"status", "key"}), ElementsAre("firing dead_letters", "resolved dead_letters"));
}

TEST_F(Alerts, AFatalErrorNamesItsCauseAndQuotesARecordOnlyOnRequest) {
  api.serve([](const Seen& seen) { return Said{seen.target == "/api" ? 401 : 200, seen.body}; });
  write("in.jsonl", "{\"id\":1,\"name\":\"Zebrason\"}\n");
  write("step.sh", R"(while read -r line; do
    echo '{"error":{"category":"fatal","type":"NoLicence","message":"cannot go on with Zebrason"}}'; done)");
  for (const auto& [step, cause] : {std::pair("http: {url: 'URL/api', method: POST, body: record}", "answered 401"),
                                    {"exec: {command: [sh, step.sh]}", "NoLicence"}}) {
    with(
        fmt::format("steps: [{{{}}}]\nsink: {{file: out.jsonl}}\ndead_letters: {{redact: [name]}}\n"
                    "alerts: {{channels: [{{name: b, webhook: 'URL/hook'}}]}}",
                    step));
    run("rm -rf .bycatch out.jsonl");
    for (const char* command :
         {"run p.yaml --json", "run p.yaml", "status p.yaml", "status p.yaml --json", "try p.yaml"}) {
      EXPECT_THAT(run(fmt::format("bycatch {} 2>&1", command)).out,
                  testing::AllOf(HasSubstr(cause), Not(HasSubstr("Zebrason"))))
          << command;
    }
    EXPECT_THAT(posted("/hook", {"details"}).back(), testing::AllOf(HasSubstr(cause), Not(HasSubstr("Zebrason"))));
    EXPECT_THAT(run("bycatch status p.yaml --reveal").out, HasSubstr("Zebrason"));
  }
}

TEST_F(Alerts, AProgramsWordsOnAnOutageAreNotSent) {
  accept_all();
  write("step.sh", R"(while read -r line; do echo '{"error":{"category":"outage","message":"no Zebrason"}}'; done)");
  with(
      "steps: [{exec: {command: [sh, step.sh]}}]\nsink: {file: out.jsonl}\nretry: {base: 10ms, outage_limit: 200ms}\n"
      "alerts: {channels: [{name: b, webhook: 'URL/hook'}]}");
  EXPECT_EQ(run_on(3).code, 3);
  EXPECT_THAT(posted("/hook", {"details"}),
              ElementsAre(testing::AllOf(HasSubstr("outage_limit"), Not(HasSubstr("Zebrason")))));
}

TEST_F(Alerts, AForwardTargetsReplyStaysOutOfTheLog) {
  api.serve([](const Seen& seen) { return Said{401, seen.body}; });
  with("sink: {file: out.jsonl}\ndead_letters: {forward: [{http: {url: 'URL/copies'}}]}");
  write("in.jsonl", "Zebrason\n");
  EXPECT_THAT(run("bycatch run p.yaml").err, testing::AllOf(HasSubstr("answered 401"), Not(HasSubstr("Zebrason"))));
}

}  // namespace
}  // namespace bycatch::test
