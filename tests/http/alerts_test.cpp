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
  with_channels("{name: team, slack: 'URL/slack'}", "thresholds: {pause: off}");
  write("in.jsonl", orders(1000));
  const pid_t process = start("exec bycatch run p.yaml --json --set source.file.follow=true");
  wait_until([&] { return status("written") == "1000"; });

  append("in.jsonl", orders(400'000, "total"));
  wait_until([&] { return status("dead") == "400000" && !api.seen().empty(); });
  const std::vector<std::string> groups = lines_of(run("bycatch dlq groups p.yaml --json").out);
  ASSERT_THAT(groups, SizeIs(1));
  const std::string group = member(groups[0], "group");
  EXPECT_THAT(
      posted("/slack", {"text"}),
      ElementsAre(testing::AllOf(HasSubstr("[error] orders: records are becoming dead letters"), HasSubstr(group),
                                 HasSubstr("amount: required, but missing"), Not(HasSubstr("42.42")))));

  run("sed -i 's/required: true/&, aliases: [total]/' p.yaml");
  EXPECT_EQ(member(run("bycatch dlq replay p.yaml --json --dry-run --group " + group).out, "would_fix"), "400000");
  EXPECT_EQ(run("bycatch update p.yaml").code, 0);
  EXPECT_EQ(member(run("bycatch dlq replay p.yaml --json --group " + group).out, "fixed"), "400000");
  wait_until([&] { return api.seen().size() == 2; });
  EXPECT_THAT(posted("/slack", {"text"}).back(), HasSubstr("[resolved]"));
  ::kill(process, SIGTERM);
  expect_end(wait(process), "0: 401000 0 0");
  EXPECT_THAT(api.seen(), SizeIs(2));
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

}  // namespace
}  // namespace bycatch::test
