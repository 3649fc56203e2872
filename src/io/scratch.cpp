#include "io/scratch.hpp"

namespace bycatch {
namespace {

constexpr std::size_t most_held_bytes = 1U << 20U;

}  // namespace

void Scratch::append(std::string_view bytes) {
  tail_ += bytes;
  if (tail_.size() < most_held_bytes) return;
  if (!file_) file_ = files_.open_temporary(directory_);
  file_->write(tail_);
  bytes_in_file_ += tail_.size();
  tail_.clear();
}

void Scratch::read(const std::function<void(std::string_view)>& take) const {
  for (std::uint64_t at = 0; at < bytes_in_file_; at += most_held_bytes) take(file_->read_string(at, most_held_bytes));
  take(tail_);
}

}  // namespace bycatch
