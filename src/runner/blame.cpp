#include "runner/blame.hpp"

#include "core/backoff.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"
#include "runner/exceptions.hpp"
#include "runner/identity.hpp"

#include <fmt/format.h>

#include <algorithm>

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

bool is_consumed(const Blame::Charge& charge) {
  return !charge.outcome.consumed_origins.empty() && charge.outcome.consumed_origins[charge.origin.record];
}

}  // namespace

bool is_skipped(const Step& output, Error& error) {
  const ErrorOverride* const given = find_override(output.errors, error.type);
  if (given == nullptr) return false;
  if (given->action == ErrorOverride::Action::reclassify) error.category = given->category;
  return given->action != ErrorOverride::Action::reclassify;
}

detail::Failed& Blame::add(const Charge& charge, Error&& error) {
  const std::string& step = chain_.stage(charge.stage).name;
  if (error.category == Category::fatal) {
    error.message = fmt::format("{}: {}", step, error.message);
    throw FatalInStep(std::move(error));
  }
  detail::Failed& failed = describe(charge);
  const bool may_pass = error.category == Category::retryable || error.category == Category::outage;
  const std::optional<Duration> wait =
      may_pass && !is_consumed(charge) ? wait_after(charge.stage, error, failed) : std::nullopt;
  if (wait) {
    make_pending(charge, *wait, failed);
  } else {
    ++failed.retry_count;
    if (may_pass) {
      error.category = Category::poison;
      error.reason = "max_retries_exceeded";
    }
    ++charge.outcome.ledger.dead;
  }
  failed.cause = causes_.find(step, error);
  const bool is_fit = error.message.size() <= max_message_bytes && is_text(error.message);
  failed.message = is_fit ? std::move(error.message) : to_text(shorten(error.message, max_message_bytes));
  return failed;
}

std::optional<Duration> Blame::wait_after(std::size_t stage, const Error& error, detail::Failed& failed) {
  const Retry retry = chain_.stage(stage).retry.over(chain_.retry);
  const bool was_first_attempt = failed.retry_count < 0;
  const int failures = failed.retry_count + 2;
  const bool is_open =
      circuits_ != nullptr && circuits_->note_failure(stage, error, {was_first_attempt, failures >= retry.attempts});
  const bool is_outage = error.category == Category::outage;
  if (!is_outage && !is_open && failures >= retry.attempts) return std::nullopt;

  // A first attempt counts even behind an open breaker, since the record is no longer an untried one to probe with.
  const bool counts = !is_outage && (!is_open || was_first_attempt);
  if (counts) ++failed.retry_count;
  const std::uint64_t random = hash_of(fmt::format("{} {}", failed.position, failures), chain_.seed);
  Duration wait = backoff(retry, counts ? failures : 1, random);
  // A record that alone keeps meeting an outage comes back less and less often.
  if (is_outage) wait = std::max(wait, std::min(retry.max, (now_ - failed.first_seen_at) / 4));
  return std::max(wait, asked_wait(retry, error));
}

void Blame::defer(const Charge& charge, Duration delay) {
  static const Error put_off{Category::retryable, deferred_type, "it waits for its turn", "it waits for its turn"};
  if (is_consumed(charge)) {
    add(charge, {Category::poison, "not_repeatable", "it had to wait, but an earlier step moved from its only copy"});
    return;
  }
  detail::Failed& failed = describe(charge);
  failed.cause = causes_.find(chain_.stage(charge.stage).name, put_off);
  failed.message = put_off.message;
  make_pending(charge, delay, failed);
}

void Blame::make_pending(const Charge& charge, Duration wait, detail::Failed& failed) {
  failed.edit_rare().due_at = clock_.steady_now() + wait;
  ++charge.outcome.ledger.pending;
  const RecordExtras* const extras = charge.chunk.records()[charge.origin.record].extras;
  const bool is_as_it_came = extras != nullptr && extras->earlier && extras->earlier->rare().path == failed.rare().path;
  if (is_as_it_came && kept_child(*extras->earlier)) {
    failed.element = extras->earlier->element;
  } else if (charge.origin.child != 0 && charge.outcome.children[charge.origin.child].hash != 0 &&
             failed.rare().path == path_of(charge.origin.child, charge.outcome, chain_)) {
    failed.element = kept_child_mark + charge.outcome.children[charge.origin.child].bytes;
  }
}

detail::Failed& Blame::describe(const Charge& charge) {
  const auto [index, child] = charge.origin;
  const Record& record = charge.chunk.records()[index];
  detail::Failed& failed = charge.outcome.failures.emplace_back();
  failed.stream = charge.chunk.stream();
  failed.position = record.position;
  failed.failed_at = failed.first_seen_at = now_;
  failed.retry_count = -1;
  if (is_consumed(charge)) {
    failed.raw = moved_text;
    failed.raw_is_exact = false;
  } else {
    keep_bytes(record, child != 0, failed);
  }
  if (child != 0) failed.edit_rare().path = path_of(child, charge.outcome, chain_);
  if (!charge.outcome.turns.empty()) {
    failed.edit_rare().order_key = charge.outcome.turns[index].key;
    failed.edit_rare().turn = charge.outcome.turns[index].number;
  }
  if (record.extras == nullptr) return failed;
  if (record.extras->envelope) failed.edit_rare().envelope = record.extras->envelope;
  if (const auto& earlier = record.extras->earlier) {
    failed.retry_count = earlier->retry_count;
    failed.first_seen_at = earlier->first_seen_at;
    failed.edit_rare().letter_id = earlier->rare().letter_id;
    // It still stands for one child alone, even if it now failed before the step that makes that child.
    if (earlier->rare().path.starts_with(failed.rare().path)) failed.edit_rare().path = earlier->rare().path;
  }
  return failed;
}

void Blame::add_element(detail::Failed& failed, const void* value, const ValueType& type,
                        const std::function<std::string(const void*)>& formatter) const {
  if (type.describe == nullptr || kept_child(failed)) return;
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

}  // namespace bycatch
