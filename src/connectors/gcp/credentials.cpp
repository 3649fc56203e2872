#include "connectors/gcp/credentials.hpp"

#include <bycatch/error.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cstdlib>
#include <fstream>

namespace bycatch::gcp {

void check_named_credentials() {
  const char* const path = std::getenv("GOOGLE_APPLICATION_CREDENTIALS");
  if (path == nullptr) return;
  std::ifstream file(path);
  // Its value is not shown, since people put the key itself there by mistake.
  const char* const fault = !file ? "names no file that can be read"
                            : !nlohmann::json::parse(file, nullptr, /*allow_exceptions=*/false).contains("type")
                                ? "names a file that holds no credentials"
                                : nullptr;
  if (fault != nullptr)
    fatal("no_credentials", fmt::format("GOOGLE_APPLICATION_CREDENTIALS {}: {}", fault, how_to_log_in));
}

}  // namespace bycatch::gcp
