#include "runner/blame.hpp"

#include "core/backoff.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"
#include "runner/exceptions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace bycatch {
namespace {

constexpr std::size_t max_message_bytes = 64UZ << 10;
constexpr std::size_t max_copied_bytes = 1024;

class SharedBytes final : public Blob {
 public:
  explicit SharedBytes(std::string bytes) : bytes_(std::move(bytes)) {}
  std::uint64_t size() const override { return bytes_.size(); }
  void read(const std::function<void(std::string_view)>& take) const override { take(bytes_); }

 private:
  std::string bytes_;
};

}  // namespace

detail::Failed& Blame::add(const Charge& charge, Error&& error, const Chunk& chunk, Outcome& outcome) {
  if (error.category == Category::fatal) {
    error.message = fmt::format("{}: {}", charge.step, error.message);
    throw FatalInStep(std::move(error));
  }
  const Record& record = chunk.records()[charge.origin.record];
  const detail::Failed* const earlier = record.extras != nullptr ? record.extras->earlier.get() : nullptr;

  detail::Failed& failed = outcome.failures.emplace_back();
  failed.stream = chunk.stream();
  failed.position = record.position;
  failed.failed_at = failed.first_seen_at = charge.now;
  const bool is_consumed = !outcome.consumed_origins.empty() && outcome.consumed_origins[charge.origin.record];
  if (is_consumed) {
    failed.raw = moved_text;
    failed.raw_is_exact = false;
  } else {
    keep_bytes(record, charge.origin.child != 0, failed);
  }
  if (record.extras != nullptr && record.extras->envelope) failed.edit_rare().envelope = record.extras->envelope;
  if (charge.origin.child != 0) failed.edit_rare().path = path_of(charge.origin.child, outcome);
  if (earlier != nullptr) {
    failed.retry_count = earlier->retry_count + 1;
    failed.first_seen_at = earlier->first_seen_at;
    failed.edit_rare().letter_id = earlier->rare().letter_id;
    // It still stands for one child alone, even if it now failed before the step that makes that child.
    if (earlier->rare().path.starts_with(failed.rare().path)) failed.edit_rare().path = earlier->rare().path;
  }

  const int failures = failed.retry_count + 1;
  if (error.category == Category::retryable && failures < charge.retry.attempts && !is_consumed) {
    const std::uint64_t random = hash_of(fmt::format("{} {}", record.position, failures), chain_.seed);
    failed.edit_rare().due_at = charge.now + backoff(charge.retry, failures, random);
    ++outcome.ledger.pending;
  } else {
    if (error.category == Category::retryable) {
      error.category = Category::poison;
      error.reason = "max_retries_exceeded";
    }
    ++outcome.ledger.dead;
  }
  failed.cause = causes_.find(charge.step, error);
  const bool is_fit = error.message.size() <= max_message_bytes && is_text(error.message);
  failed.message = is_fit ? std::move(error.message) : to_text(shorten(error.message, max_message_bytes));
  return failed;
}

void Blame::add_element(detail::Failed& failed, const void* value, const ValueType& type,
                        const std::function<std::string(const void*)>& formatter) const {
  if (type.describe == nullptr) return;
  bool is_exact = !formatter && type.encode == type.describe;
  std::string text = formatter ? safely(formatter, value) : safely(type.describe, value, &is_exact);
  if (is_exact && text == failed.raw && !failed.rare().blob && !chain_.describe_origin) return;
  failed.element = std::move(text);
  failed.element_is_exact = is_exact;
  if (bool is_encoded = !is_exact && type.encode != nullptr; is_encoded) {
    std::string bytes = safely(type.encode, value, &is_encoded);
    if (is_encoded) failed.edit_rare().element_bytes = std::move(bytes);
  }
}

void Blame::keep_bytes(const Record& record, bool is_child, detail::Failed& failed) {
  if (shared_for_ == &record) {
    failed.edit_rare() = shared_.rare();
    failed.raw_is_exact = shared_.raw_is_exact;
  } else if (chain_.describe_origin) {
    chain_.describe_origin(record, failed);
  } else if (record.extras != nullptr && record.extras->blob) {
    failed.edit_rare().blob = record.extras->blob;
  } else {
    failed.raw = record.bytes;
  }
  // A copy for each failed child would grow with the square of the record's size.
  if (is_child && failed.raw.size() > max_copied_bytes) {
    detail::Failed::Rare& rare = failed.edit_rare();
    rare.blob = std::make_shared<SharedBytes>(std::exchange(failed.raw, {}));
    if (rare.origin_text) rare.origin_text = shorten(*rare.origin_text, max_copied_bytes);
    shared_for_ = &record;
    shared_ = failed;
  }
}

std::string Blame::path_of(std::uint32_t child, const Outcome& outcome) const {
  if (child == 0) return {};
  const Outcome::Child& link = outcome.children[child];
  return path_of(link.parent, outcome) +
         fmt::format("{} {}:{}\n", link.index, link.siblings, chain_.steps[link.step].name);
}

std::vector<PathPart> parts_of(std::string_view path) {
  std::vector<PathPart> parts;
  for (const auto part : std::views::split(path, '\n')) {
    const std::string_view line(part.begin(), part.end());
    if (line.empty()) continue;
    parts.push_back({std::stoul(std::string(line)), std::stoul(std::string(line.substr(line.find(' ')))),
                     line.substr(line.find(':') + 1)});
  }
  return parts;
}

}  // namespace bycatch
