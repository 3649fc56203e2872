#pragma once

#include "connectors/http/message.hpp"
#include "core/secrets.hpp"

#include <bycatch/error.hpp>

namespace bycatch::http {

/// How errors speak of a server.
struct Peer {
  std::string name = "the service";
  bool is_address_secret = true;

  /// Only the scheme, host and port of the URL are ever shown. What else could be a secret is added to `secrets`.
  static Peer at(std::string_view url, bool is_secret, Secrets& secrets);
};

/// Of a reply that is not a success.
Error error_of(const Reply& reply, const Peer& peer, const Secrets& secrets);
/// An error whose message is the pattern, and then the start of the body.
Error error_with_body(Category category, std::string type, std::string pattern, std::string_view body,
                      const Secrets& secrets);
/// Whether the request may have taken effect, for all that the reply says.
bool may_have_landed(const Reply& reply);

}  // namespace bycatch::http
