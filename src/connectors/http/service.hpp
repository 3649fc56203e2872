#pragma once

#include "connectors/http/errors.hpp"

#include <bycatch/step.hpp>

namespace bycatch::http {

/// Where and how to get tokens by OAuth 2's client credentials grant.
struct TokenEndpoint {
  Request request;
  Peer peer;
};

/// What all calls of one step or sink have in common. Only `secrets` changes once it is built.
struct Service {
  Peer peer;
  Transport transport;
  unsigned concurrency = 1;
  std::chrono::nanoseconds gap{};  ///< Between the starts of two requests.
  std::optional<TokenEndpoint> oauth2;
  std::vector<ErrorOverride> errors;
  RetryOverride retry;
  bool keeps_replies = false;
  std::string trace;
  mutable Secrets secrets;

  /// As it will be once the runner has applied `errors`. To skip a record is to blame it too.
  Category category_of(const Error& error) const {
    const ErrorOverride* const given = find_override(errors, error.type);
    if (given == nullptr) return error.category;
    return given->action == ErrorOverride::Action::reclassify ? given->category : Category::validation;
  }
};

}  // namespace bycatch::http
