#include "connectors/file/roller.hpp"

#include "core/sleep.hpp"

#include <algorithm>

namespace bycatch::file {

void Roller::start() {
  stop();
  began_.reset();
  is_sealed_ = is_committed_ = true;
  timer_failure_ = nullptr;
  if (roll_.every) timer_ = std::jthread([this](const std::stop_token& stop) { watch_time(stop); });
}

void Roller::stop() noexcept { timer_ = {}; }

void Roller::write(const Encoder::Text& text, const Encoder& encoder) {
  if (timer_failure_) std::rethrow_exception(timer_failure_);
  const std::uint64_t size = roll_.size.value_or(INT64_MAX);
  for (std::size_t start = 0; start < text.bytes.size();) {
    is_sealed_ = is_committed_ = false;
    if (!began_) {
      output_.begin();
      began_ = clock_.steady();
      bytes_ = 0;
      append(encoder.header());
    }
    // An output ends with the row that takes it to its size.
    const auto last = std::ranges::lower_bound(text.ends, start + (size > bytes_ ? size - bytes_ : 1));
    const std::size_t end = last != text.ends.end() ? *last : text.bytes.size();
    append(text.bytes.substr(start, end - start));
    start = end;
    if (bytes_ >= size) finish();
  }
}

void Roller::seal(bool last) {
  if (timer_failure_) std::rethrow_exception(timer_failure_);
  if (began_ && (last || is_due())) finish();
  is_sealed_ = true;
}

void Roller::append(std::string_view bytes) {
  output_.append(bytes);
  bytes_ += bytes.size();
}

void Roller::finish() {
  output_.finish();
  began_.reset();
}

bool Roller::is_due() { return began_ && roll_.every && clock_.steady() - *began_ >= *roll_.every; }

/// While the source is idle there are no commits, and an output that is wholly committed needs none.
void Roller::watch_time(const std::stop_token& stop) {
  using namespace std::chrono_literals;
  std::unique_lock lock(mutex_);
  while (sleep_unless_stopped(stop, timer_failure_ ? Duration(5s) : Duration(100ms), lock)) {
    if (!is_committed_ || !is_due()) continue;
    try {
      output_.publish(timer_failure_);
      began_.reset();
      timer_failure_ = nullptr;
    } catch (...) {
      timer_failure_ = std::current_exception();
    }
  }
}

}  // namespace bycatch::file
