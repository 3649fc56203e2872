#include "connectors/http/auth.hpp"

#include "connectors/http/text_template.hpp"
#include "connectors/http/url.hpp"
#include "core/text.hpp"

#include <fmt/format.h>

namespace bycatch::http {
namespace {

using enum Option::Type;

std::string basic_line(const std::string& user, const std::string& password, Secrets& secrets) {
  const std::string encoded = base64_encode(user + ":" + password);
  secrets.add(password);
  secrets.add(encoded);
  return "Authorization: Basic " + encoded;
}

TokenEndpoint read_oauth2(const Setting& given, Workshop& workshop, Secrets& secrets) {
  const Setting& url = given["token_url"];
  if (const auto problem = problem_with_url(url.text); problem && url.is_set())
    workshop.problems.add(url.place, *problem);
  Request request{"POST", url.text, {"Accept: application/json"}, "grant_type=client_credentials"};
  const auto add_parameter = [&](const Setting& setting) {
    if (setting.is_secret) secrets.add(setting.text);
    *request.body += fmt::format("&{}={}", percent_encode(setting.key), percent_encode(setting.text));
  };
  if (given["scope"].is_set()) add_parameter(given["scope"]);
  for (const Setting& parameter : given["params"].children) add_parameter(parameter);

  const Setting& id = given["client_id"];
  const Setting& secret = given["client_secret"];
  secrets.add(secret.text);
  if (id.is_secret) secrets.add(id.text);
  if (given["credentials_in"].text == "body") {
    add_parameter(id);
    add_parameter(secret);
  } else {
    // RFC 6749, section 2.3.1, has both encoded first.
    request.headers.push_back(basic_line(percent_encode(id.text), percent_encode(secret.text), secrets));
  }
  return {std::move(request), Peer::at(url.text, url.is_secret, secrets)};
}

}  // namespace

Option auth_option() {
  const Option oauth2{
      .name = "oauth2",
      .type = object,
      .doc = "The client credentials grant. The token is renewed before it expires, and once after a 401.",
      .keys = {{"token_url", text, "Where tokens come from.", true},
               {"client_id", text, "The client's name there.", true},
               {"client_secret", text, "Its secret.", true},
               {"scope", text, "Scopes, with spaces between them."},
               {.name = "params", .type = map, .doc = "More parameters, such as `audience`.", .element = any_text},
               {"credentials_in", text, "How the id and the secret are sent.", false, "header", {"header", "body"}}}};
  return {.name = "auth",
          .type = object,
          .doc = "One of `bearer`, `basic` and `oauth2`.",
          .keys = {{"bearer", text, "A token that does not change."},
                   {.name = "basic",
                    .type = object,
                    .doc = "HTTP basic authentication.",
                    .keys = {{"user", text, "The user's name.", true}, {"password", text, "The password."}}},
                   oauth2}};
}

std::optional<std::string> read_auth(const Setting& auth, Workshop& workshop, Service& service) {
  if (auth.is_set() && auth.children.size() != 1)
    workshop.problems.add(auth.key_place, "`auth` takes exactly one of `bearer`, `basic` and `oauth2`");
  if (auth["oauth2"].is_set()) service.oauth2 = read_oauth2(auth["oauth2"], workshop, service.secrets);
  if (const Setting& basic = auth["basic"]; basic.is_set()) {
    // Some APIs take their key as the user.
    if (basic["user"].is_secret || basic["password"].text.empty()) service.secrets.add(basic["user"].text);
    return basic_line(basic["user"].text, basic["password"].text, service.secrets);
  }
  const Setting& bearer = auth["bearer"];
  if (!bearer.is_set()) return std::nullopt;
  const std::string token(trim(bearer.text));
  if (token.empty() || !fits_header(token)) workshop.problems.add(bearer.place, "a token must be one line of text");
  service.secrets.add(token);
  return "Authorization: Bearer " + token;
}

}  // namespace bycatch::http
