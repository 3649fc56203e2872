#include "connectors/http/curl.hpp"

#include "core/shared_library.hpp"

#include <bycatch/error.hpp>

#include <fmt/format.h>

namespace bycatch::http {
namespace {

/// The first with `CURLOPT_PROTOCOLS_STR`.
constexpr unsigned oldest_version = 0x075500;

constexpr const char* curl_need = "HTTP needs libcurl 7.85 or later";

[[noreturn]] void refuse(std::string_view why) { fatal("missing_library", fmt::format("{}: {}", curl_need, why)); }

Curl load() {
  const SharedLibrary library("libcurl.so.4", curl_need);
  const auto find = [&]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(library.find(name));
  };

  decltype(&curl_version_info) version_info = nullptr;
  decltype(&curl_global_init) global_init = nullptr;
  find(version_info, "curl_version_info");
  find(global_init, "curl_global_init");
  if (global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) refuse("it could not be initialized");
  const curl_version_info_data* const found = version_info(CURLVERSION_NOW);
  if (found->version_num < oldest_version) refuse(fmt::format("this is {}", found->version));

  Curl table{};
  find(table.easy_init, "curl_easy_init");
  find(table.easy_cleanup, "curl_easy_cleanup");
  find(table.easy_setopt, "curl_easy_setopt");
  find(table.easy_getinfo, "curl_easy_getinfo");
  find(table.easy_perform, "curl_easy_perform");
  find(table.easy_strerror, "curl_easy_strerror");
  find(table.multi_init, "curl_multi_init");
  find(table.multi_cleanup, "curl_multi_cleanup");
  find(table.multi_setopt, "curl_multi_setopt");
  find(table.multi_add_handle, "curl_multi_add_handle");
  find(table.multi_remove_handle, "curl_multi_remove_handle");
  find(table.multi_socket_action, "curl_multi_socket_action");
  find(table.multi_info_read, "curl_multi_info_read");
  find(table.multi_strerror, "curl_multi_strerror");
  return table;
}

}  // namespace

const Curl& curl() {
  static const Curl table = load();
  return table;
}

}  // namespace bycatch::http
