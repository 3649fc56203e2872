#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace bycatch {

/// Readable bytes that follow all text in an arena or a chunk, so that parsers may read in wide steps.
inline constexpr std::size_t padding_bytes = 64;

/// Memory that is handed out by moving a pointer and taken back all at once. It runs no destructors.
/// Not thread-safe. Moving an arena keeps what it handed out valid.
class Arena {
 public:
  Arena() = default;
  Arena(Arena&& other) noexcept;
  Arena& operator=(Arena&& other) noexcept;
  ~Arena();

  /// Uninitialized memory, valid until `reset`.
  void* allocate(std::size_t bytes, std::size_t alignment) {
    const std::size_t skip = -reinterpret_cast<std::uintptr_t>(next_) & (alignment - 1);
    if (skip + bytes >= left_) return allocate_in_new_block(bytes, alignment);
    char* const start = next_ + skip;
    next_ = start + bytes;
    left_ -= skip + bytes;
    return start;
  }

  template <class T>
  T* allocate(std::size_t count = 1) {
    return static_cast<T*>(allocate(count * sizeof(T), alignof(T)));  // NOLINT(bugprone-sizeof-expression)
  }

  std::string_view copy(std::string_view text) {
    char* const start = allocate<char>(text.size());
    text.copy(start, text.size());
    return {start, text.size()};
  }

  /// Takes everything back. Some memory is kept for reuse.
  void reset();

 private:
  struct Block {
    char* start;
    std::size_t bytes;
  };

  void* allocate_in_new_block(std::size_t bytes, std::size_t alignment);

  std::vector<Block> blocks_;
  char* next_ = nullptr;
  std::size_t left_ = 0;
  std::size_t held_bytes_ = 0;
};

}  // namespace bycatch
