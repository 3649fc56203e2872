// What is sent, and what becomes of the reply.

#include "connectors/http/transfer.hpp"
#include "http/api.hpp"

#include <fmt/chrono.h>

#include <set>

namespace bycatch::test {
namespace {

using Requests = HttpTest;

Said fine(const Seen& /*seen*/) { return {}; }

TEST_F(Requests, PutsEachReplyInItsRecordInSourceOrder) {
  api.serve([](const Seen& seen) { return Said{200, fmt::format("{{\"path\": \"{}\",\n\"n\": 1.10}}", seen.target)}; });
  with_step("url: 'URL/users/{{ record.id }}', into: user.found, concurrency: 4");
  expect_end(run_on(500), "0: 500 0 0");
  EXPECT_EQ(written(), range(500));
  for (const std::string& line : lines_of(read("out.jsonl"))) {
    ASSERT_EQ(member(line, "user.found.path"), "/users/" + member(line, "id"));
    ASSERT_EQ(member(line, "user.found.n"), "1.10");
  }
  std::set<int> connections;
  std::set<std::string> keys;
  for (const Seen& seen : api.seen()) {
    connections.insert(seen.client_port);
    keys.insert(seen.header("Idempotency-Key"));
    ASSERT_EQ(seen.method, "GET");
  }
  EXPECT_LE(connections.size(), 4);
  EXPECT_THAT(keys, SizeIs(500));
}

TEST_F(Requests, BuildsHeadersAndBodyFromRules) {
  api.serve(fine);
  with_step(
      R"(url: URL, headers: {X-Account: 'a-{{ {"n": {"m": record.account}}.n.m }}', X-Empty: '', Idempotency-Key: own},
    body: {id: record.id, deal: {next: record.id + 1, note: 'record.?note'}})");
  expect_end(run_on(1), "0: 1 0 0");
  const Seen seen = api.seen().at(0);
  EXPECT_EQ(seen.method + " " + seen.body, R"(POST {"id":0,"deal":{"next":1}})");
  EXPECT_EQ(seen.header("X-Account"), "a-0");
  EXPECT_EQ(seen.header("Content-Type"), "application/json");
  EXPECT_EQ(seen.header("Idempotency-Key"), "own");
  EXPECT_EQ(read("out.jsonl"), read("in.jsonl"));
}

TEST_F(Requests, RecordTextCannotChangeTheRequestsStructure) {
  api.serve(fine);
  with_step("url: 'URL/a/{{ record.p }}/b?q={{ record.p }}', headers: {X-Note: '{{ record.h }}'}");
  write("in.jsonl", R"({"p": "../x?y#z@é &%2e", "h": "ok"}
{"p": "..", "h": "ok"}
{"p": ".", "h": "ok"}
{"p": "", "h": "ok"}
{"p": "x", "h": "a\r\nX-Admin: 1"}
{"p": null, "h": "ok"}
{"h": "ok", "p": ")" + std::string(100'000, 'x') +
                        "\"}\n");
  expect_end(wait(start_run()), "0: 1 6 0");
  ASSERT_THAT(api.seen(), SizeIs(1));
  EXPECT_EQ(api.seen()[0].target, "/a/..%2Fx%3Fy%23z%40%C3%A9%20%26%252e/b?q=..%2Fx%3Fy%23z%40%C3%A9%20%26%252e");
  std::vector<std::string> types;
  for (const std::string& letter : letters()) types.push_back(member(letter, "error_type"));
  EXPECT_THAT(types,
              ElementsAre("unsafe_value", "unsafe_value", "unsafe_value", "unsafe_value", "wrong_type", "too_long"));
}

TEST_F(Requests, RefusesOptionsThatCannotWork) {
  write_records(1);
  for (const auto& [options, problem] : std::vector<std::pair<std::string, std::string>>{
           {"url: 'http://{{ record.host }}/'", "cannot choose the scheme, the host or the port"},
           {"url: 'URL{{ record.id }}'", "cannot choose the scheme, the host or the port"},
           {"url: 'file:///in.jsonl'", "must start with http:// or https://"},
           {"url: 'URL/%{{ record.id }}'", "two hex digits"},
           {"url: 'URL/{{ record.id'", "never closed"},
           {"url: 'URL/{{ recrod.id }}'", "record"},
           {"url: 'URL/{{ record.id }}', batch: 5", "with `batch`"},
           {"url: URL, headers: {Host: '{{ record.id }}'}", "cannot come from a record"},
           {"url: URL, headers: {'a b': c}", "cannot name a header"},
           {"url: URL, rate: fast", "such as 50/s"},
           {"url: URL, timeout: 0s", "more than 0"},
           {"url: URL, ca_file: none.pem", "no file `none.pem`"},
           {"url: URL, auth: {bearer: a, basic: {user: b}}", "exactly one"}}) {
    with_sink(options);
    const Exit exit = run("bycatch check p.yaml");
    EXPECT_EQ(exit.code, 2) << options;
    EXPECT_THAT(exit.err, HasSubstr(problem));
  }
}

TEST_F(Requests, FollowsNoRedirect) {
  api.serve([&](const Seen&) { return Said{302, "", {{"Location", api.url() + "/elsewhere"}}}; });
  with_step("url: URL");
  expect_end(run_on(1), "4: 0 1 0");
  EXPECT_THAT(api.seen(), SizeIs(1));
  EXPECT_THAT(letters().at(0), HasSubstr("redirects are not followed"));
}

TEST_F(Requests, JudgesTheReplysSizeAndForm) {
  api.serve([](const Seen& seen) {
    const std::array<std::string, 4> bodies = {"[1]", "", "<html>", std::string(3'000'000, '1')};
    return Said{200, bodies.at(seen.ids().at(0))};
  });
  with_step("url: URL, method: PUT, into: reply, max_reply: 1KiB");
  expect_end(run_on(4), "0: 2 2 0");
  EXPECT_THAT(lines_of(read("out.jsonl")), ElementsAre(HasSubstr(R"("reply":[1])"), HasSubstr(R"("reply":null)")));
  EXPECT_THAT(letters(), testing::UnorderedElementsAre(HasSubstr("is not JSON: <html>"), HasSubstr("\"too_large\"")));

  with_step("url: URL, method: PUT, into: reply, reply: text");
  EXPECT_THAT(run("bycatch try p.yaml --limit 3").out, HasSubstr(R"("reply":"<html>")"));
  with_sink("url: URL");
  expect_end(run("bycatch run p.yaml --json --set name=other"), "0: 4 0 0");
}

TEST_F(Requests, AllWorkersShareTheConcurrency) {
  api.serve([&](const Seen&) {
    api.hold();
    return Said();
  });
  with_sink("url: URL, concurrency: 6");
  write_records(100);
  const pid_t process = start_run();
  wait_until([&] { return api.most_at_once() >= 6; });
  std::this_thread::sleep_for(100ms);
  api.release();
  expect_end(wait(process), "0: 100 0 0");
  EXPECT_EQ(api.most_at_once(), 6);
}

TEST_F(Requests, AllWorkersShareTheRate) {
  api.serve(fine);
  with_sink("url: URL, rate: 12000/m, concurrency: 4");
  const auto start = std::chrono::steady_clock::now();
  expect_end(run_on(81), "0: 81 0 0");
  EXPECT_GE(std::chrono::steady_clock::now() - start, 395ms);
}

TEST_F(Requests, TryCallsStepsButNoSink) {
  api.serve(fine);
  write_records(2);
  with("steps: [{http: URL/step}]\nsink: {http: URL/sink}");
  EXPECT_EQ(ids_in(run("bycatch try p.yaml").out), range(2));
  EXPECT_THAT(api.seen(), testing::AllOf(SizeIs(2), Each(testing::Field(&Seen::target, "/step"))));
}

TEST_F(Requests, VerifiesTheServersCertificate) {
  ASSERT_EQ(run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem "
                "-subj /CN=test -addext subjectAltName=IP:127.0.0.1")
                .code,
            0);
  api.serve(fine, path("cert.pem"), path("key.pem"));
  for (const char* options : {"url: 'https://127.0.0.1:{}'", "url: 'https://localhost:{}', ca_file: cert.pem"}) {
    with_sink(fmt::format(fmt::runtime(options), api.port()));
    const Exit exit = run_on(3);
    EXPECT_EQ(exit.code, 1);
    EXPECT_THAT(exit.err, HasSubstr("TLS"));
  }
  EXPECT_THAT(api.seen(), SizeIs(0));
  with_sink(fmt::format("url: 'https://127.0.0.1:{}', ca_file: cert.pem", api.port()));
  expect_end(run_on(3), "0: 3 0 0");
}

TEST_F(Requests, AServerThatSpeaksNoTlsIsNotWaitedFor) {
  if (is_cloud_build) GTEST_SKIP() << "there the test's server hangs up with no answer, which counts as an outage";
  api.serve(fine);
  const http::Reply reply = http::send({"GET", fmt::format("https://127.0.0.1:{}", api.port())}, {.timeout = 20s});
  EXPECT_EQ(reply.fault, http::Reply::Fault::tls) << reply.fault_detail;
}

TEST_F(Requests, OneCanBeSentWithNoPipeline) {
  const http::Request request{"POST", api.url(), {http::header_line("X-Note", "hello")}, "text"};
  EXPECT_EQ(http::send(request).fault, http::Reply::Fault::no_connection);
  api.serve([](const Seen& seen) { return Said{429, seen.header("X-Note") + seen.body, {{"Retry-After", "7"}}}; });
  const http::Reply reply = http::send(request);
  EXPECT_EQ(fmt::format("{} {} {}", reply.status, reply.body, reply.retry_after / 1s), "429 hellotext 7");
}

TEST_F(Requests, RetryAfterIsSecondsOrADateAndOtherwiseNothing) {
  api.serve([](const Seen& seen) { return Said{503, "", {{"Retry-After", seen.body}}}; });
  const auto seconds_asked = [&](const std::string& text) {
    return http::send({"POST", api.url(), {}, text}).retry_after / 1s;
  };
  const auto date_in = [](std::time_t seconds) {
    return fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(std::time(nullptr) + seconds));
  };
  EXPECT_EQ(seconds_asked("45"), 45);
  EXPECT_THAT(seconds_asked(date_in(1000)), testing::AllOf(testing::Gt(900), testing::Le(1001)));
  for (const std::string& text : std::vector<std::string>{"soon", "-5", date_in(-1000)})
    EXPECT_EQ(seconds_asked(text), 0) << text;
  EXPECT_THAT(seconds_asked("99999999999999"), testing::AllOf(testing::Gt(3600), testing::Le(365 * 24 * 3600)));
}

TEST_F(Requests, TheCommandStartsWithoutLibcurl) {
  if (is_cloud_build) GTEST_SKIP() << "Google's libraries link libcurl";
  EXPECT_THAT(run("ldd \"$(command -v bycatch)\"").out, testing::AllOf(HasSubstr("libc."), Not(HasSubstr("curl"))));
}

}  // namespace
}  // namespace bycatch::test
