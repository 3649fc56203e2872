#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace bycatch {

/// XXH3, which is the same on every machine and may be stored.
std::uint64_t hash_of(std::string_view bytes, std::uint64_t seed = 0);
std::string hex_of(std::uint64_t hash);

/// The hash of all the bytes so far, however they were cut into pieces.
class RunningHash {
 public:
  RunningHash();
  void add(std::string_view bytes);
  std::string hex() const;

 private:
  struct Free {
    void operator()(XXH3_state_s* state) const;
  };
  std::unique_ptr<XXH3_state_s, Free> state_;
};

}  // namespace bycatch
