#pragma once

#include "core/buffer.hpp"

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace bycatch::steps {

/// Rows of JSON text by key, packed so that a million rows cost two cache misses to search. Once it is sealed, any
/// thread may read it.
class LookupTable {
 public:
  void add(std::string_view key, std::string_view row);
  /// Builds the index. Returns false if one key has two different rows, and gives their numbers, from 1.
  bool seal(std::pair<std::size_t, std::size_t>& conflict);

  // A search in three parts, so that a batch's cache misses overlap. The rows are followed by `padding_bytes`.
  std::uint64_t prefetch_slot(std::string_view key) const;
  void prefetch_row(std::uint64_t hash) const;
  std::optional<std::string_view> find(std::string_view key, std::uint64_t hash) const;

 private:
  struct Entry {
    std::string_view key;
    std::string_view row;
    std::uint64_t next;
  };
  Entry entry_at(std::uint64_t offset) const;
  /// The key's slot, or else the empty one where it would go.
  std::size_t slot_of(std::string_view key, std::uint64_t hash) const;
  std::size_t number_of(std::uint64_t offset) const;

  Buffer entries_;  ///< Each is two 32-bit lengths, the key and the row.
  std::size_t count_ = 0;
  std::vector<std::uint64_t> slots_;  ///< The hash's high bits, and the entry's offset plus one.
};

}  // namespace bycatch::steps
