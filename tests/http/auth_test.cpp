#include "core/text.hpp"
#include "http/api.hpp"

namespace bycatch::test {
namespace {

class Auth : public HttpTest {
 protected:
  void with_oauth2(const std::string& options = {}, const std::string& more = {}) const {
    with_sink(fmt::format("url: URL, {} auth: {{oauth2: {{token_url: '{}', client_id: me, client_secret: 'se cret', "
                          "scope: 'read write'}}}}",
                          options, issuer.url()),
              more);
  }
  /// `token-0`, `token-1` and so on.
  static Said token(const Seen& seen, const std::string& life = "3600") {
    return {200, fmt::format(R"({{"access_token": "token-{}", "expires_in": {}}})", seen.repeat, life)};
  }

  Api issuer;
};

TEST_F(Auth, SendsBearerAndBasic) {
  api.serve([](const Seen&) { return Said(); });
  with(
      "steps: [{http: {url: URL, auth: {bearer: abc}}}]\nsink: {http: {url: URL, auth: {basic: {user: a, password: "
      "b}}}}");
  expect_end(run_on(1), "0: 1 0 0");
  EXPECT_EQ(api.seen().at(0).header("Authorization"), "Bearer abc");
  EXPECT_EQ(api.seen().at(1).header("Authorization"), "Basic YTpi");
}

TEST_F(Auth, OneRefreshServesAllCallsThatMetA401) {
  issuer.serve([](const Seen& seen) { return token(seen); });
  api.serve([](const Seen& seen) {
    return Said{seen.ids()[0] >= 100 && seen.header("Authorization") != "Bearer token-1" ? 401 : 200};
  });
  with_oauth2("", "retry: {attempts: 1}");
  expect_end(run_on(300), "0: 300 0 0");
  ASSERT_THAT(issuer.seen(), SizeIs(2));
  EXPECT_EQ(issuer.seen()[0].body, "grant_type=client_credentials&scope=read%20write");
  EXPECT_EQ(issuer.seen()[0].header("Authorization"), "Basic " + base64_encode("me:se%20cret"));
}

TEST_F(Auth, ATokenIsRenewedBeforeItExpires) {
  issuer.serve([](const Seen& seen) { return token(seen, "\"0.2\""); });
  api.serve([](const Seen&) { return Said(); });
  with_oauth2("rate: 50,");
  expect_end(run_on(20), "0: 20 0 0");
  EXPECT_NE(api.seen().front().header("Authorization"), api.seen().back().header("Authorization"));
}

TEST_F(Auth, A401ForANewTokenIsFatal) {
  issuer.serve([](const Seen& seen) { return token(seen); });
  api.serve([](const Seen& seen) { return Said{401, "bad " + seen.header("Authorization")}; });
  with_oauth2();
  const Exit exit = run_on(1);
  EXPECT_EQ(exit.code, 1);
  EXPECT_THAT(exit.err, HasSubstr("answered 401"));
  EXPECT_THAT(run("bycatch status p.yaml --reveal").out, HasSubstr("401: bad Bearer ***"));
  EXPECT_THAT(api.seen(), SizeIs(2));
}

TEST_F(Auth, AnIssuerThatIsDownIsAnOutage) {
  issuer.serve([](const Seen& seen) { return seen.repeat < 5 ? Said{500} : token(seen); });
  api.serve([](const Seen&) { return Said(); });
  with_oauth2("", "retry: {attempts: 1, base: 10ms, max: 20ms}");
  expect_end(run_on(30), "0: 30 0 0");
}

TEST_F(Auth, AnIssuerThatRefusesIsFatal) {
  issuer.serve([](const Seen&) { return Said{400, "invalid_client se+cret"}; });
  with_oauth2("", "  errors: {400: skip}");
  const Exit exit = run_on(30);
  EXPECT_EQ(exit.code, 1);
  EXPECT_THAT(exit.err, HasSubstr("invalid_client ***"));
  EXPECT_THAT(letters(), SizeIs(0));
}

TEST_F(Auth, NoSecretIsShownEvenWhenTheServerEchoesIt) {
  api.serve([](const Seen& seen) {
    const std::string all =
        fmt::format("{} {} {} hush\\/key ", seen.target, seen.header("Authorization"), seen.header("X-Key"));
    std::string body;
    while (body.size() < 3000) body += all;
    return Said{seen.holds(0) ? 400 : 403, body};
  });
  with_sink("url: '${TARGET}', headers: {X-Key: 'Token ${KEY}'}");
  const std::string environment = fmt::format(
      "export KEY=hush/key TARGET='http://me:hush%20word@127.0.0.1:{}/hooks/hush-path?key=hush-query'; ", api.port());
  write_records(1);
  std::string shown = run(environment + "bycatch run p.yaml 2>&1; bycatch dlq export p.yaml").out;
  EXPECT_THAT(shown, HasSubstr("400: ***?key=*** Basic *** ***"));
  write_records(2);
  shown += run(environment + "bycatch run p.yaml 2>&1; bycatch status p.yaml; cat .bycatch/calls/*").out;
  EXPECT_THAT(shown, HasSubstr("403"));
  for (const std::string& secret : {std::string("hush"), base64_encode("me:hush word"), api.url()})
    EXPECT_FALSE(shown.contains(secret)) << secret;
}

}  // namespace
}  // namespace bycatch::test
