#pragma once

#include <bycatch/time.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace bycatch {

/// Which dead letters. All its parts must hold; with none, it is every open one.
struct Selection {
  std::vector<std::int64_t> ids{};
  std::optional<std::string> group{};  ///< A fingerprint, or its beginning.
  std::optional<std::string> step{};
  std::optional<std::string> category{};
  std::optional<Time> since{};
  bool with_resolved = false;  ///< For reading; a resolved letter is never replayed.
  std::optional<std::int64_t> limit{};
};

}  // namespace bycatch
