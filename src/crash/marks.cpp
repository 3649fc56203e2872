#include "crash/marks.hpp"

#include "core/hash.hpp"
#include "core/text.hpp"
#include "runner/identity.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <system_error>

namespace bycatch::crash {
namespace {

constexpr std::size_t max_trace_bytes = 16UZ << 10;
constexpr std::size_t max_unused_traces = 32;

/// What the file holds again and again. One with text after it is a trace, and any other is a mark.
struct Entry {
  Mark mark;
  std::uint64_t text_bytes = 0;
  std::uint64_t check = 0;

  std::uint64_t checksum(std::string_view text) const {
    return hash_of({reinterpret_cast<const char*>(&mark), sizeof mark}, hash_of(text));
  }
};

void append(int descriptor, const Mark& mark, std::string_view text) {
  Entry entry{mark, text.size()};
  entry.check = entry.checksum(text);
  const std::array<iovec, 2> parts{{{&entry, sizeof entry}, {const_cast<char*>(text.data()), text.size()}}};
  [[maybe_unused]] const auto written = ::writev(descriptor, parts.data(), parts.size());
}

bool is_same_item(const Mark& mark, const Suspect& suspect) {
  return mark.record == suspect.record && mark.child == suspect.child && mark.stage == suspect.stage;
}

}  // namespace

Marks::Marks(std::string path, const Limits& limits)
    : path_(std::move(path)),
      limits_(limits),
      descriptor_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)) {
  if (descriptor_ < 0) fatal("io", fmt::format("cannot open {}: {}", path_, std::generic_category().message(errno)));
  std::ifstream in(path_, std::ios::binary);
  off_t sound_bytes = 0;
  for (Entry entry; in.read(reinterpret_cast<char*>(&entry), sizeof entry) && entry.text_bytes <= max_trace_bytes;) {
    std::string text(entry.text_bytes, '\0');
    if (!in.read(text.data(), std::ssize(text)) || entry.check != entry.checksum(text)) break;
    text.empty() ? void(marks_.emplace(entry.mark.position, entry.mark)) : void(traces_[entry.mark.stack] = text);
    sound_bytes = in.tellg();
  }
  // New marks must not land behind a torn one.
  [[maybe_unused]] const int cut = ::ftruncate(descriptor_, sound_bytes);
}

Marks::~Marks() { ::close(descriptor_); }

std::vector<Suspect> Marks::suspects_in(const Chunk& chunk) const {
  std::vector<Suspect> suspects;
  const std::scoped_lock lock(mutex_);
  if (marks_.empty()) return suspects;
  for (const Record& record : chunk.records()) {
    const auto [first, end] = marks_.equal_range(record.position);
    for (auto entry = first; entry != end; ++entry) {
      const Mark& mark = entry->second;
      Suspect suspect{mark.record, mark.child, mark.stage, mark.position};
      const auto is_same = [&](const auto& other) { return is_same_item(other.second, suspect); };
      const bool is_newest = std::none_of(std::next(entry), end, is_same);
      if (!is_newest || mark.record != record_hash(*chunk.stream(), record)) continue;
      if (std::count_if(first, end, is_same) >= fatal_count) suspect.verdict = verdict_of(mark);
      suspects.push_back(std::move(suspect));
    }
  }
  return suspects;
}

Error Marks::verdict_of(const Mark& mark) const {
  Error error{.category = Category::poison, .reason = "crashed"};
  if (mark.kind == Mark::Kind::hang) {
    error.type = error.reason = "timed_out";
    error.message = fmt::format("the step hung for over {} (limits.record_time)", duration_text(limits_.record_time));
  } else if (mark.kind == Mark::Kind::memory) {
    error.type = "out_of_memory";
    error.message = "the step took over 8 times limits.memory for this one record";
  } else {
    error.type = fmt::format("SIG{}", ::sigabbrev_np(mark.signal));
    error.message = fmt::format("the step crashed with {} ({})", error.type, ::sigdescr_np(mark.signal));
  }
  error.pattern = error.message += fmt::format(", {} times", fatal_count);
  if (const auto trace = traces_.find(mark.stack); trace != traces_.end()) error.trace = trace->second;
  return error;
}

void Marks::forget(const std::vector<Suspect>& suspects) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(marks_, [&](const auto& entry) {
    return std::ranges::any_of(suspects, [&](const Suspect& suspect) { return is_same_item(entry.second, suspect); });
  });
  if (::ftruncate(descriptor_, 0) != 0) return;
  for (const auto& [position, mark] : marks_) add(mark);
  if (traces_.size() > max_unused_traces && marks_.empty()) return;
  for (const auto& [stack, trace] : traces_) add_trace(stack, trace);
}

void Marks::forget_all() {
  const std::scoped_lock lock(mutex_);
  marks_.clear();
  ::unlink(path_.c_str());
}

void Marks::add(const Mark& mark) const { append(descriptor_, mark, {}); }
bool Marks::has_trace(std::uint64_t stack) const { return traces_.contains(stack); }

void Marks::add_trace(std::uint64_t stack, std::string_view trace) const {
  if (!trace.empty()) append(descriptor_, {.stack = stack}, trace.substr(0, max_trace_bytes));
}

}  // namespace bycatch::crash
