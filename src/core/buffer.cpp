#include "core/buffer.hpp"

#include <bycatch/arena.hpp>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

namespace bycatch {

Buffer::~Buffer() { std::free(data_); }

void Buffer::clear() {
  constexpr std::size_t largest_kept_bytes = 2UZ << 20;
  size_ = 0;
  if (capacity_ > largest_kept_bytes) Buffer().swap(*this);
}

void Buffer::swap(Buffer& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(capacity_, other.capacity_);
}

void Buffer::enlarge(std::size_t bytes) {
  const std::size_t capacity = std::max({size_ + bytes + 1, capacity_ * 2, 256UZ});
  // realloc moves large blocks by remapping their pages, so growing never holds two copies.
  void* const data = std::realloc(data_, capacity + padding_bytes);
  if (data == nullptr) throw std::bad_alloc();
  data_ = static_cast<char*>(data);
  capacity_ = capacity;
}

}  // namespace bycatch
