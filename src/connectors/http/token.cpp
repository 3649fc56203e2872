#include "connectors/http/token.hpp"

#include "json/parser.hpp"

#include <algorithm>
#include <charconv>

namespace bycatch::http {
namespace {

using namespace std::chrono_literals;

Error endpoint_error(const Reply& reply, const Service& service) {
  Error error = error_of(reply, service.oauth2->peer, service.secrets);
  const bool may_pass = error.category == Category::retryable || error.category == Category::outage;
  error.category = may_pass ? Category::outage : Category::fatal;
  // Its own types, so that `errors: {400: skip}` cannot be taken to cover it.
  error.type = may_pass ? "oauth2_unavailable" : "oauth2_refused";
  for (std::string* const text : {&error.message, &error.pattern}) text->insert(0, "no OAuth 2 token: ");
  // The token endpoint sees no record, so logs may quote it.
  if (!may_pass) error.pattern = error.message;
  return error;
}

/// Some servers send `expires_in` as a string. With none, the token is used until it is refused.
Instant stale_time(const json::Value* expires_in, Instant now) {
  constexpr double a_year = 365.0 * 24 * 3600;
  double seconds = 0;
  const std::string_view text = expires_in != nullptr ? expires_in->text() : "";
  std::from_chars(text.begin(), text.end(), seconds);
  if (!(seconds > 0 && seconds < a_year)) return Instant::max();
  const auto usable = std::chrono::duration<double>(seconds - std::min(seconds / 4, 60.0));
  return now + std::max<Duration>(std::chrono::floor<Duration>(usable), 100ms);
}

}  // namespace

Result<> Token::renew(const Reply& reply, const Service& service, Instant now) {
  if (!reply.is_success()) return std::unexpected(endpoint_error(reply, service));
  Arena arena;
  json::Parser parser;
  const auto body = parser.parse(arena.copy(reply.body), arena);
  const json::Value* const given = body && body->is(json::Kind::object) ? body->find("access_token") : nullptr;
  const std::string_view token = given != nullptr && given->is(json::Kind::string) ? parser.decode(*given, arena) : "";
  if (token.empty() || std::ranges::any_of(token, [](unsigned char c) { return c < ' ' || c > '~'; })) {
    // The body is not shown, since it may hold a token under another name.
    const std::string message = "no OAuth 2 token: the reply of the token endpoint has no usable `access_token`";
    return std::unexpected(Error{Category::fatal, "oauth2_refused", message, message});
  }
  service.secrets.add_passing(token);
  authorization_ = "Authorization: Bearer " + std::string(token);
  stale_at_ = stale_time(body->find("expires_in"), now);
  ++number_;
  return {};
}

void Token::note_refused(unsigned number) {
  if (number == number_) stale_at_ = Instant::min();
}

}  // namespace bycatch::http
