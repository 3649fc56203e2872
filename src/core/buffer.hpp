#pragma once

#include <cstddef>
#include <cstring>
#include <string_view>

namespace bycatch {

/// Growable bytes that are not zeroed first, followed by `padding_bytes` that may be read.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer();

  /// Room for `bytes` more. Follow with `grow_by` for the part that was filled.
  char* room(std::size_t bytes) {
    if (bytes >= capacity_ - size_) enlarge(bytes);
    return data_ + size_;
  }
  void grow_by(std::size_t bytes) { size_ += bytes; }

  void append(std::string_view text) {
    text.copy(room(text.size()), text.size());
    size_ += text.size();
  }
  void append(char c) {
    *room(1) = c;
    ++size_;
  }

  void shrink_to(std::size_t bytes) { size_ = bytes; }
  /// Empties the buffer, and gives back its memory if a large record made it grow.
  void clear();
  void swap(Buffer& other) noexcept;

  std::string_view view() const { return {data_, size_}; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

 private:
  void enlarge(std::size_t bytes);

  char* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace bycatch
