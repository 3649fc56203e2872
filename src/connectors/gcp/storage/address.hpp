#pragma once

#include <algorithm>
#include <optional>
#include <string>

namespace bycatch::gcp::storage {

/// `gs://BUCKET/PATH`, and the stand-in to ask in place of the service, if there is one.
struct Address {
  std::string bucket;
  std::string path;
  std::string emulator{};

  /// Nothing if it is no such URL.
  static std::optional<Address> parse(std::string_view url) {
    constexpr std::string_view scheme = "gs://";
    if (!url.starts_with(scheme) || url.find_first_of("\r\n") != std::string_view::npos) return std::nullopt;
    url.remove_prefix(scheme.size());
    const std::string_view name = url.substr(0, url.find('/'));
    if (name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string_view::npos)
      return std::nullopt;
    return Address{std::string(name), std::string(url.substr(std::min(url.size(), name.size() + 1)))};
  }

  std::string url_of(const std::string& name) const { return "gs://" + bucket + "/" + name; }
  std::string url() const { return url_of(path); }
};

}  // namespace bycatch::gcp::storage
