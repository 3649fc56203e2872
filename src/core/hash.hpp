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

/// The hash of all the bytes so far, however they were cut into pieces. Each block's hash seeds the next one's, so it
/// can be taken up again from the start of its last block.
class RunningHash {
 public:
  static constexpr std::size_t block_bytes = 256UZ << 10;

  RunningHash();
  /// Goes back to the start of the last block that `earlier_hex` had begun.
  void rewind_to(std::string_view earlier_hex);
  void add(std::string_view bytes);
  std::string hex() const;

 private:
  struct Free {
    void operator()(XXH3_state_s* state) const;
  };
  void start_block(std::uint64_t seed);

  std::unique_ptr<XXH3_state_s, Free> state_;
  std::uint64_t seed_ = 0;
  std::size_t bytes_in_block_ = 0;
};

}  // namespace bycatch
