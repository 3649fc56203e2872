#include "steps/lookup_table.hpp"

#include "core/hash.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace bycatch::steps {
namespace {

using Lengths = std::array<std::uint32_t, 2>;
constexpr std::uint64_t offset_bits = (1ULL << 40U) - 1;

std::uint64_t offset_in(std::uint64_t slot) { return (slot & offset_bits) - 1; }

}  // namespace

void LookupTable::add(std::string_view key, std::string_view row) {
  const Lengths lengths = {static_cast<std::uint32_t>(key.size()), static_cast<std::uint32_t>(row.size())};
  entries_.append({reinterpret_cast<const char*>(lengths.data()), sizeof lengths});
  entries_.append(key);
  entries_.append(row);
  ++count_;
}

LookupTable::Entry LookupTable::entry_at(std::uint64_t offset) const {
  Lengths lengths;
  const char* const start = entries_.view().data() + offset;
  std::memcpy(lengths.data(), start, sizeof lengths);
  const char* const key = start + sizeof lengths;
  return {{key, lengths[0]}, {key + lengths[0], lengths[1]}, offset + sizeof lengths + lengths[0] + lengths[1]};
}

bool LookupTable::seal(std::pair<std::size_t, std::size_t>& conflict) {
  slots_.assign(std::bit_ceil(count_ * 2 + 1), 0);
  std::array<std::uint64_t, 16> hashes{};
  for (std::uint64_t offset = 0; offset < entries_.size();) {
    std::size_t count = 0;
    for (std::uint64_t ahead = offset; count < hashes.size() && ahead < entries_.size(); ahead = entry_at(ahead).next) {
      hashes[count++] = prefetch_slot(entry_at(ahead).key);
    }
    for (std::size_t index = 0; index < count; ++index, offset = entry_at(offset).next) {
      const Entry entry = entry_at(offset);
      std::uint64_t& slot = slots_[slot_of(entry.key, hashes[index])];
      if (slot == 0) {
        slot = (hashes[index] & ~offset_bits) | (offset + 1);
      } else if (entry_at(offset_in(slot)).row != entry.row) {
        conflict = {number_of(offset_in(slot)), number_of(offset)};
        return false;
      }
    }
  }
  return true;
}

std::size_t LookupTable::number_of(std::uint64_t offset) const {
  std::size_t number = 1;
  for (std::uint64_t at = 0; at < offset; at = entry_at(at).next) ++number;
  return number;
}

std::size_t LookupTable::slot_of(std::string_view key, std::uint64_t hash) const {
  for (std::size_t index = hash;; ++index) {
    index &= slots_.size() - 1;
    const std::uint64_t slot = slots_[index];
    if (slot == 0 || ((slot ^ hash) <= offset_bits && entry_at(offset_in(slot)).key == key)) return index;
  }
}

std::uint64_t LookupTable::prefetch_slot(std::string_view key) const {
  const std::uint64_t hash = hash_of(key);
  __builtin_prefetch(&slots_[hash & (slots_.size() - 1)]);
  return hash;
}

void LookupTable::prefetch_row(std::uint64_t hash) const {
  for (std::size_t index = hash; const std::uint64_t slot = slots_[index & (slots_.size() - 1)]; ++index) {
    if ((slot ^ hash) > offset_bits) continue;
    __builtin_prefetch(entries_.view().data() + offset_in(slot));
    __builtin_prefetch(entries_.view().data() + offset_in(slot) + 63);
    return;
  }
}

std::optional<std::string_view> LookupTable::find(std::string_view key, std::uint64_t hash) const {
  const std::uint64_t slot = slots_[slot_of(key, hash)];
  return slot != 0 ? std::optional(entry_at(offset_in(slot)).row) : std::nullopt;
}

}  // namespace bycatch::steps
