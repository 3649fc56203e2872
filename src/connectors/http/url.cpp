#include "connectors/http/url.hpp"

#include "core/text.hpp"

#include <algorithm>
#include <charconv>

namespace bycatch::http {
namespace {

std::optional<char> escape_at(std::string_view text, std::size_t at) {
  if (text[at] != '%' || text.size() - at < 3) return std::nullopt;
  unsigned char byte = 0;
  const char* const digits = text.data() + at + 1;
  if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) return std::nullopt;
  return static_cast<char>(byte);
}

/// The name, and the port with its colon.
std::pair<std::string_view, std::string_view> split_host(std::string_view host) {
  const std::size_t colon = std::min(host.find(':', host.starts_with('[') ? host.find(']') : 0), host.size());
  return {host.substr(0, colon), host.substr(colon)};
}

}  // namespace

std::optional<UrlParts> split_url(std::string_view url) {
  const std::size_t scheme_end = url.find("://");
  UrlParts parts{.scheme = url.substr(0, scheme_end)};
  const std::string scheme = to_lower(parts.scheme);
  if (scheme_end == std::string_view::npos || (scheme != "http" && scheme != "https")) return std::nullopt;
  url.remove_prefix(scheme_end + 3);
  if (const std::size_t mark = url.find('?'); mark != std::string_view::npos) {
    parts.query = url.substr(mark + 1);
    url = url.substr(0, mark);
  }
  parts.host = url.substr(0, url.find('/'));
  parts.path = url.substr(parts.host.size());
  if (const std::size_t at = parts.host.rfind('@'); at != std::string_view::npos) {
    parts.userinfo = parts.host.substr(0, at);
    parts.host.remove_prefix(at + 1);
  }
  return parts;
}

std::optional<std::string> problem_with_url(std::string_view url) {
  const std::optional<UrlParts> parts = split_url(url);
  if (!parts) return "a URL must start with http:// or https://";
  if (std::ranges::any_of(url, [](unsigned char c) { return c <= ' ' || c == 0x7F || c == '#'; }))
    return "a URL cannot hold a space, a control character or `#`; percent-encode it";
  for (std::size_t at = 0; at < url.size(); ++at) {
    if (url[at] == '%' && !escape_at(url, at)) return "in a URL, `%` needs two hex digits after it";
  }
  const auto [name, port] = split_host(parts->host);
  if (name.empty()) return "the URL has no host";
  if (port.empty()) return std::nullopt;
  std::uint16_t number = 0;
  const auto [end, error] = std::from_chars(port.begin() + 1, port.end(), number);
  if (error != std::errc() || end != port.end() || number == 0) return "the URL's port must be from 1 to 65535";
  return std::nullopt;
}

bool is_loopback(std::string_view url) {
  const std::string_view name = split_host(split_url(url).value_or(UrlParts()).host).first;
  return name == "localhost" || name == "[::1]" ||
         (name.starts_with("127.") && name.find_first_not_of("0123456789.") == std::string_view::npos);
}

std::string percent_encode(std::string_view text) {
  constexpr std::string_view hex = "0123456789ABCDEF";
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (is_letter(c) || is_digit(c) || std::string_view("-._~").contains(c)) {
      encoded += c;
    } else {
      encoded += {'%', hex[byte >> 4U], hex[byte & 15U]};
    }
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::optional<char> byte = escape_at(text, at);
    decoded += byte.value_or(text[at]);
    if (byte) at += 2;
  }
  return decoded;
}

}  // namespace bycatch::http
