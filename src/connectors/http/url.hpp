#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace bycatch::http {

/// Views of the parts of an http or https URL.
struct UrlParts {
  std::string_view scheme;
  std::string_view userinfo;
  std::string_view host;  ///< With its port.
  std::string_view path;
  std::string_view query;
};
std::optional<UrlParts> split_url(std::string_view url);

/// What keeps a URL from being used, in words that quote none of it.
std::optional<std::string> problem_with_url(std::string_view url);
bool is_loopback(std::string_view url);

/// Leaves only letters, digits and `-._~` as they are.
std::string percent_encode(std::string_view text);
std::string percent_decode(std::string_view text);

}  // namespace bycatch::http
