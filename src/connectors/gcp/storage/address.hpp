#pragma once

#include <string>

namespace bycatch::gcp::storage {

/// `gs://BUCKET/PATH`, and the stand-in to ask in place of the service, if there is one.
struct Address {
  std::string bucket;
  std::string path;
  std::string emulator{};

  std::string url_of(const std::string& name) const { return "gs://" + bucket + "/" + name; }
  std::string url() const { return url_of(path); }
};

}  // namespace bycatch::gcp::storage
