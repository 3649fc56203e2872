#pragma once

// What names a record, or one child of it, across attempts and restarts.

#include "runner/chain.hpp"

namespace bycatch {

/// One line of a failure's path.
struct PathPart {
  std::size_t index = 0;
  std::size_t siblings = 0;
  std::string_view step;
  std::uint64_t hash = 0;
};
std::vector<PathPart> parts_of(std::string_view path);
std::string path_of(std::uint32_t child, const Outcome& outcome, const Chain& chain);

/// The bytes that a pending child has kept, if any. They are in its `element`, behind a mark that no JSON starts with.
inline constexpr char kept_child_mark = '\x1E';
std::optional<std::string_view> kept_child(const detail::Failed& pending);

// These two allocate nothing, so a fault handler may call them.
std::uint64_t record_hash(const Stream& stream, const Record& record, std::uint64_t seed = 0);
std::uint64_t child_hash(std::uint32_t child, const Outcome& outcome);

/// 32 hex digits. `scope` keeps the keys of different stores and steps apart.
std::string key_for(std::string_view scope, const Stream& stream, const Record& record, std::string_view path);

bool is_tombstone(const Record& record);

}  // namespace bycatch
