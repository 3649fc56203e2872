#include "core/hash.hpp"

#include <fmt/format.h>
#include <xxhash.h>
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>  // Picks the widest instructions that this CPU has.
#endif

#include <algorithm>

namespace bycatch {

std::uint64_t hash_of(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::string hex_of(std::uint64_t hash) { return fmt::format("{:016x}", hash); }

RunningHash::RunningHash() : state_(XXH3_createState()) {
  if (!state_) throw std::bad_alloc();
  start_block(0);
}

void RunningHash::rewind_to(std::string_view earlier_hex) {
  start_block(std::stoull(std::string(earlier_hex.substr(0, 16)), nullptr, 16));
}

void RunningHash::start_block(std::uint64_t seed) {
  seed_ = seed;
  bytes_in_block_ = 0;
  XXH3_64bits_reset_withSeed(state_.get(), seed);
}

void RunningHash::add(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t count = std::min(bytes.size(), block_bytes - bytes_in_block_);
    XXH3_64bits_update(state_.get(), bytes.data(), count);
    bytes.remove_prefix(count);
    bytes_in_block_ += count;
    if (bytes_in_block_ == block_bytes) start_block(XXH3_64bits_digest(state_.get()));
  }
}
std::string RunningHash::hex() const { return hex_of(seed_) + hex_of(XXH3_64bits_digest(state_.get())); }
void RunningHash::Free::operator()(XXH3_state_s* state) const { XXH3_freeState(state); }

}  // namespace bycatch
