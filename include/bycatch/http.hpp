#pragma once

// The HTTP sink. docs/calls.md says what it does; the fields are the keys of a pipeline file.

#include <bycatch/sink.hpp>

namespace bycatch {

struct HttpSinkOptions {
  struct Basic {
    std::string user{};
    std::string password{};
  };
  struct OAuth2 {
    std::string token_url{};
    std::string client_id{};
    std::string client_secret{};
    std::string scope{};
    std::vector<std::pair<std::string, std::string>> params{};
    bool credentials_in_body = false;
  };

  std::string url{};
  std::string method = "POST";
  std::vector<std::pair<std::string, std::string>> headers{};
  std::string body{};     ///< A rule. Left empty, the body is the element.
  std::size_t batch = 0;  ///< 0 sends each element alone, and not in an array.
  Duration timeout = std::chrono::seconds(30);
  unsigned concurrency = 16;
  double rate = 0;  ///< Requests a second; 0 for no limit.
  std::string bearer{};
  std::optional<Basic> basic{};
  std::optional<OAuth2> oauth2{};
  std::string ca_file{};
  RetryOverride retry{};
  std::vector<ErrorOverride> errors{};  ///< A status is named as `http_404` or `http_5??`. `pass` is refused.
};

/// Sends each element as its `Codec` encodes it, at least once. With `batch` or a rule, that must be JSON.
/// Throws `Exception` for options that cannot be used.
std::shared_ptr<Sink> http_sink(const HttpSinkOptions& options);

}  // namespace bycatch
