#include "connectors/http/errors.hpp"

#include "connectors/http/url.hpp"
#include "core/text.hpp"

#include <fmt/format.h>

#include <ranges>

namespace bycatch::http {
namespace {

using Fault = Reply::Fault;

constexpr std::size_t shown_body_bytes = 1000;
/// Shorter parts of a path are words such as `orders`, which replies use too.
constexpr std::size_t shortest_secret_segment = 8;

Category category_of(int status) {
  if (status == 401 || status == 403 || status == 407) return Category::fatal;
  if (status == 429) return Category::outage;
  return status == 408 || status >= 500 ? Category::retryable : Category::validation;
}

Error transport_error(const Reply& reply, const Peer& peer, const Secrets& secrets) {
  const auto error = [&](Category category, const char* type, std::string_view words) {
    const std::string pattern = fmt::format("{} {}", peer.name, words);
    const bool shows_detail = !peer.is_address_secret && !reply.fault_detail.empty();
    Error result =
        error_with_body(category, type, pattern, shows_detail ? reply.fault_detail : reply.fault_text, secrets);
    // No record had been sent, so logs may tell what is wrong with the certificate.
    if (reply.fault == Fault::tls) result.pattern = result.message;
    return result;
  };
  switch (reply.fault) {
    case Fault::no_address: return error(Category::outage, "dns", "has a name that cannot be resolved");
    case Fault::no_connection: return error(Category::outage, "connect", "cannot be reached");
    case Fault::tls: return error(Category::fatal, "tls", "failed the TLS handshake");
    case Fault::bad_request: return error(Category::fatal, "bad_url", "has a URL that cannot be used");
    case Fault::timeout: return error(Category::retryable, "timeout", "did not answer in time");
    default: return error(Category::retryable, "lost_reply", "gave no whole reply");
  }
}

}  // namespace

Peer Peer::at(std::string_view url, bool is_secret, Secrets& secrets) {
  const UrlParts parts = split_url(url).value_or(UrlParts());
  const auto add = [&](std::string_view part) {
    secrets.add(part);
    secrets.add(percent_decode(part));
  };
  const bool has_password = parts.userinfo.contains(':');
  add(parts.userinfo);
  add(parts.userinfo.substr(0, parts.userinfo.find(':')));
  add(parts.userinfo.substr(parts.userinfo.find(':') + 1));
  if (!parts.userinfo.empty()) add(base64_encode(percent_decode(parts.userinfo) + (has_password ? "" : ":")));
  for (const auto range : std::views::split(parts.query, '&')) {
    const std::string_view parameter(range);
    add(parameter.substr(parameter.find('=') + 1));
  }
  if (!is_secret) return {fmt::format("{}://{}", parts.scheme, parts.host), false};

  add(parts.host);
  add(parts.path);
  for (const auto segment : std::views::split(parts.path, '/')) {
    if (segment.size() >= shortest_secret_segment) add({segment.begin(), segment.end()});
  }
  return {};
}

Error error_with_body(Category category, std::string type, std::string pattern, std::string_view body,
                      const Secrets& secrets) {
  const std::string shown = to_text(secrets.mask(trim(body), shown_body_bytes));
  return {category, std::move(type), shown.empty() ? pattern : pattern + ": " + shown, std::move(pattern)};
}

Error error_of(const Reply& reply, const Peer& peer, const Secrets& secrets) {
  if (reply.fault != Fault::none) return transport_error(reply, peer, secrets);
  const char* const note = reply.status / 100 == 3 ? ", and redirects are not followed" : "";
  Error error = error_with_body(category_of(reply.status), fmt::format("http_{}", reply.status),
                                fmt::format("{} answered {}{}", peer.name, reply.status, note), reply.body, secrets);
  error.reason = "rejected";
  error.retry_after = reply.retry_after;
  return error;
}

bool may_have_landed(const Reply& reply) {
  return reply.fault == Fault::timeout || reply.fault == Fault::lost || reply.status == 502 || reply.status == 504;
}

}  // namespace bycatch::http
