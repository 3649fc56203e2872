#pragma once

#include "connectors/http/multiplexer.hpp"
#include "connectors/http/service.hpp"

namespace bycatch::http {

/// The OAuth 2 access token in use. Not thread-safe.
class Token {
 public:
  /// False well before it expires, so that no request carries it past that time.
  bool is_fresh(Instant now) const { return now < stale_at_; }
  /// The header line; empty before the first token.
  const std::string& authorization() const { return authorization_; }
  /// Counts the tokens so far.
  unsigned number() const { return number_; }

  /// Takes the token endpoint's reply. An error is an outage or fatal, and never a record's fault.
  Result<> renew(const Reply& reply, const Service& service, Instant now);
  /// The token with this number met a 401. If a later one has come since, that one stays.
  void note_refused(unsigned number);

 private:
  std::string authorization_;
  unsigned number_ = 0;
  Instant stale_at_ = Instant::min();
};

}  // namespace bycatch::http
