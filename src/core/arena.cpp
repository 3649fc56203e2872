#include <bycatch/arena.hpp>

#include <algorithm>
#include <new>
#include <utility>

namespace bycatch {
namespace {

constexpr std::size_t smallest_block_bytes = 512;
constexpr std::size_t largest_kept_block_bytes = 2UZ << 20;

}  // namespace

Arena::Arena(Arena&& other) noexcept { *this = std::move(other); }

Arena& Arena::operator=(Arena&& other) noexcept {
  blocks_.swap(other.blocks_);
  std::swap(next_, other.next_);
  std::swap(left_, other.left_);
  std::swap(held_bytes_, other.held_bytes_);
  return *this;
}

Arena::~Arena() {
  for (const Block& block : blocks_) ::operator delete(block.start);
}

void* Arena::allocate_in_new_block(std::size_t bytes, std::size_t alignment) {
  // Blocks double, so that after a few resets one block serves a whole batch.
  const std::size_t usual = std::clamp(held_bytes_ * 2, smallest_block_bytes, largest_kept_block_bytes);
  const std::size_t size = std::max(usual, bytes + alignment);
  blocks_.reserve(blocks_.size() + 1);
  next_ = static_cast<char*>(::operator new(size + padding_bytes));
  left_ = size;
  held_bytes_ += size;
  blocks_.push_back({next_, size});
  return allocate(bytes, alignment);
}

void Arena::reset() {
  Block kept{nullptr, 0};
  for (Block block : blocks_) {
    if (block.bytes > kept.bytes && block.bytes <= largest_kept_block_bytes) std::swap(block, kept);
    ::operator delete(block.start);
  }
  blocks_.clear();
  if (kept.start != nullptr) blocks_.push_back(kept);
  next_ = kept.start;
  left_ = held_bytes_ = kept.bytes;
}

}  // namespace bycatch
