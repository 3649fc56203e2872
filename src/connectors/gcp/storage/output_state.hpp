#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace bycatch::gcp::storage {

/// An object to come, and the hidden parts that hold its bytes so far.
struct Draft {
  std::int64_t number = 0;
  std::vector<std::string> parts{};
};

/// What the sink stores with each commit.
struct OutputState {
  std::string url{};
  std::string owner{};       ///< Random, and in the names of parts.
  std::int64_t opening = 0;  ///< Counts the times that the sink was opened.
  std::int64_t first = 1;    ///< The first object that this pipeline wrote.
  std::int64_t next = 1;     ///< The first that has no draft yet.
  bool has_ended = false;    ///< The run stopped cleanly.
  std::vector<Draft> drafts{};
  std::vector<std::string> columns{};

  /// Nothing if it is the state of another kind of sink.
  static std::optional<OutputState> parse(const std::string& text);
  std::string to_string() const;
};

}  // namespace bycatch::gcp::storage
