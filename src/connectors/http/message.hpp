#pragma once

#include <bycatch/time.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace bycatch::http {

struct Request {
  std::string method = "GET";
  std::string url{};
  std::vector<std::string> headers{};  ///< Each from `header_line`.
  std::optional<std::string> body{};
};

/// How requests are sent.
struct Transport {
  Duration timeout = std::chrono::seconds(30);  ///< For all of one request.
  std::string ca_file{};                        ///< In place of the system's certificates.
  std::size_t max_reply_bytes = std::size_t{16} << 20U;
};

struct Reply {
  /// Why there is no whole reply.
  enum class Fault : std::uint8_t {
    none,
    no_address,
    no_connection,
    tls,
    bad_request,  ///< The URL or an option cannot be used.
    timeout,      ///< After the request was sent, so it may have taken effect.
    lost,         ///< Likewise.
  };

  Fault fault = Fault::none;
  int status = 0;
  std::string body{};
  bool is_cut = false;  ///< The body was longer than `max_reply_bytes`.
  Duration retry_after{};
  const char* fault_text = "";  ///< Names no host.
  std::string fault_detail{};   ///< May name the host.

  bool is_success() const { return fault == Fault::none && status / 100 == 2; }
};

/// In libcurl's form, where `Name:` with no value would remove the header.
inline std::string header_line(const std::string& name, std::string_view value) {
  return value.find_first_not_of(" \t") == std::string_view::npos ? name + ";" : name + ": " + std::string(value);
}

}  // namespace bycatch::http
