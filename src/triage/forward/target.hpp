#pragma once

#include <bycatch/sink.hpp>

namespace bycatch::triage {

/// One entry of `dead_letters.forward`.
struct ForwardTarget {
  std::string name;  ///< The store keeps its progress under this.
  std::optional<std::string> category{};
  bool with_resolutions = false;
  bool is_table = false;  ///< It needs the same members in every copy.
  std::size_t max_bytes = 0;
  Retry retry{};
  std::shared_ptr<Sink> sink{};
};

/// Whether a file sink with these settings writes CSV.
bool is_table_file(const std::string& path, const std::string& format);

}  // namespace bycatch::triage
