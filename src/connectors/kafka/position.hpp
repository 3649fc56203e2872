#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace bycatch::kafka {

using Place = std::pair<std::string, int>;  ///< A topic and a partition.
using Offsets = std::map<Place, std::int64_t>;

/// The checkpoint of one partition.
struct Position {
  std::int64_t next = 0;
  /// How many partitions the topic had when the pipeline first read it.
  int first_partitions = 0;
  // The last message that was read, if any. A topic that was made anew has another at that offset.
  std::int64_t last_offset = -1;
  std::int64_t last_timestamp = 0;

  static Position parse(const std::string& checkpoint);
  std::string text() const;
};

}  // namespace bycatch::kafka
