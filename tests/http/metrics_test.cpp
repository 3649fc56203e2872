#include "connectors/http/transfer.hpp"
#include "http/api.hpp"

#include <csignal>
#include <regex>

namespace bycatch::test {
namespace {

class Metrics : public HttpTest {
 protected:
  Metrics() {
    write("p.yaml", fmt::format(R"(name: orders
source: {{file: {{path: in.jsonl, follow: true}}}}
steps: [{{name: 'a "b"', check: record.id != 3}}]
sink: {{file: out.jsonl}}
metrics: {{prometheus: {{listen: "127.0.0.1:{}"}}}}
)",
                                port_));
    write_records(10);
  }
  ~Metrics() override {
    for (const pid_t process : processes_) {
      ::kill(process, SIGKILL);
      wait(process);
    }
  }
  void start_pipeline() {
    processes_.push_back(start("exec bycatch run p.yaml"));
    wait_until(
        [&] { return get(port_, "/metrics").body.contains("bycatch_records_read_total{pipeline=\"orders\"} 10"); });
  }
  static http::Reply get(int port, const std::string& path) {
    return http::send({.url = fmt::format("http://127.0.0.1:{}{}", port, path)});
  }

  const int port_ = Api().port();
  std::vector<pid_t> processes_;
};

TEST_F(Metrics, PrometheusScrapesARunningPipelineAndLoadsItsRules) {
  start_pipeline();
  write("metrics.txt", get(port_, "/metrics").body);
  const Exit checked =
      run("bycatch alerts export p.yaml --format prometheus > rules.yml && promtool check rules rules.yml && "
          "promtool check metrics < metrics.txt");
  EXPECT_EQ(checked.code, 0) << checked.out << checked.err;

  write("prometheus.yml",
        fmt::format("global: {{scrape_interval: 200ms}}\nrule_files: [rules.yml]\n"
                    "scrape_configs: [{{job_name: b, static_configs: [{{targets: ['127.0.0.1:{}']}}]}}]",
                    port_));
  const int server = Api().port();
  processes_.push_back(start(fmt::format(
      "exec prometheus --config.file prometheus.yml --storage.tsdb.path data --web.listen-address 127.0.0.1:{}",
      server)));
  std::string answer;
  wait_until([&] {
    return (answer = get(server, "/api/v1/query?query=bycatch_failures_total%3E0").body).contains("\"value\"");
  });
  EXPECT_THAT(answer, testing::AllOf(HasSubstr(R"("step":"a \"b\"")"), HasSubstr(R"("category":"validation")"),
                                     HasSubstr(R"(,"1"])")));
}

TEST_F(Metrics, RulesAndTheDashboardNameOnlyMetricsThatExist) {
  start_pipeline();
  const std::string served = get(port_, "/metrics").body;
  const std::string users = run("bycatch alerts export p.yaml --format prometheus; cat " BYCATCH_SOURCE_DIR
                                "/examples/monitoring/grafana.json " BYCATCH_SOURCE_DIR "/docs/monitoring.md")
                                .out;
  const std::regex name("bycatch_[a-z_]+");
  EXPECT_GT(std::distance(std::sregex_iterator(users.begin(), users.end(), name), {}), 30);
  for (std::sregex_iterator found(users.begin(), users.end(), name); found != std::sregex_iterator(); ++found)
    EXPECT_TRUE(served.contains("\n" + found->str() + "{") || served.contains("TYPE " + found->str() + " "))
        << found->str();
  for (const char* line : {"open_dead_letters{pipeline=\"orders\"} 1\n", "error_ratio{pipeline=\"orders\"} 0.1",
                           "latency_seconds_count{pipeline=\"orders\"} 10\n", "step=\"sink\"} 9\n"})
    EXPECT_THAT(served, HasSubstr(line));
  EXPECT_THAT(served, Not(HasSubstr("age_seconds{pipeline=\"orders\"} 0\n")));
}

TEST_F(Metrics, APauseIsHealthyButNotReady) {
  start_pipeline();
  EXPECT_EQ(get(port_, "/readyz").status, 200);
  run("bycatch pause p.yaml");
  EXPECT_EQ(get(port_, "/readyz").status, 503);
  const http::Reply health = get(port_, "/healthz");
  EXPECT_EQ(fmt::format("{} {}", health.status, member(health.body, "state")), "200 paused");

  const Exit second = run("bycatch run p.yaml --set name=other --set sink.file.path=other --log-format json");
  EXPECT_EQ(second.code, 1);
  EXPECT_EQ(member(second.err, "level"), "error");
  EXPECT_THAT(member(second.err, "message"), HasSubstr("Address already in use"));
}

TEST_F(Metrics, TheExportedRuleSeesAPoisonGroupThatReplacesAnother) {
  with("sink: {file: out.jsonl}");
  write("cases.yaml", R"(rule_files: [rules.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'bycatch_open_poison_letters{pipeline="calls",group="old"}', values: 1x100 stale}
      - {series: 'bycatch_open_poison_letters{pipeline="calls",group="new"}', values: _x101 1x10}
    alert_rule_test:
      - {eval_time: 90m, alertname: BycatchNewPoisonGroup, exp_alerts: []}
      - eval_time: 105m
        alertname: BycatchNewPoisonGroup
        exp_alerts:
          - exp_labels: {pipeline: calls, group: new, severity: error}
            exp_annotations: {summary: 'calls: a new kind of poison record, in group new'}
)");
  const Exit check =
      run("bycatch alerts export p.yaml --format prometheus > rules.yaml && promtool test rules cases.yaml");
  EXPECT_EQ(check.code, 0) << check.out << check.err;
}

}  // namespace
}  // namespace bycatch::test
