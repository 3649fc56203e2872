#include "core/hash.hpp"

#include <fmt/format.h>
#include <xxhash.h>
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>  // Picks the widest instructions that this CPU has.
#endif

namespace bycatch {

std::uint64_t hash_of(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::string hex_of(std::uint64_t hash) { return fmt::format("{:016x}", hash); }

RunningHash::RunningHash() : state_(XXH3_createState()) {
  if (!state_) throw std::bad_alloc();
  XXH3_64bits_reset(state_.get());
}

void RunningHash::add(std::string_view bytes) { XXH3_64bits_update(state_.get(), bytes.data(), bytes.size()); }
std::string RunningHash::hex() const { return hex_of(XXH3_64bits_digest(state_.get())); }
void RunningHash::Free::operator()(XXH3_state_s* state) const { XXH3_freeState(state); }

}  // namespace bycatch
