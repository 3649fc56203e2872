#pragma once

#include <bit>
#include <cstdint>
#include <map>

namespace bycatch {

// Sets of dead letters are bitmaps over blocks of 64 ids, so that work on a million letters is work on a few thousand
// rows. The store's SQL assumes this size.

using Bits = std::uint64_t;
inline constexpr std::int64_t block_size = 64;
inline constexpr Bits all_bits = ~Bits{0};

constexpr std::int64_t block_of(std::int64_t id) { return id / block_size; }
constexpr Bits bit_of(std::int64_t id) { return Bits{1} << (id % block_size); }
constexpr std::int64_t count_of(Bits bits) { return std::popcount(bits); }
// Of bits that are not all 0.
constexpr std::int64_t first_id(std::int64_t block, Bits bits) { return block * block_size + std::countr_zero(bits); }
constexpr std::int64_t last_id(std::int64_t block, Bits bits) {
  return (block + 1) * block_size - 1 - std::countl_zero(bits);
}

/// The letters of the block whose ids are higher.
constexpr Bits bits_after(std::int64_t block, std::int64_t id) {
  if (block != block_of(id)) return block > block_of(id) ? all_bits : 0;
  return ~(bit_of(id) | (bit_of(id) - 1));
}

/// The `count` lowest of the bits, or all if there are fewer.
constexpr Bits first_bits(Bits bits, std::int64_t count) {
  if (count >= count_of(bits)) return bits;
  Bits rest = bits;
  for (; count > 0; --count) rest &= rest - 1;
  return bits & ~rest;
}

/// By block.
using LetterSet = std::map<std::int64_t, Bits>;

inline void insert(LetterSet& set, std::int64_t id) { set.try_emplace(set.end(), block_of(id))->second |= bit_of(id); }
inline Bits bits_in(const LetterSet& set, std::int64_t block) {
  const auto found = set.find(block);
  return found != set.end() ? found->second : 0;
}
inline std::int64_t count_of(const LetterSet& set) {
  std::int64_t count = 0;
  for (const auto& [block, bits] : set) count += count_of(bits);
  return count;
}

}  // namespace bycatch
