#include "steps/exec/inquiry.hpp"

#include "json/value_type.hpp"

#include <fmt/format.h>

namespace bycatch::steps::exec {
namespace {

using namespace std::chrono_literals;
using End = Round::End;

constexpr int strikes_to_convict = 3;
/// After that, the fault is more likely the program's, or that of a service that it needs. The breaker then decides.
constexpr int max_convictions_in_a_row = 3;
/// Bounds what a drain waits for, and what a miscount sends again.
constexpr std::size_t round_records = 1024;

std::string with_evidence(const std::string& text, const Round& round) {
  return round.evidence.empty() ? text : text + ": " + round.evidence;
}

std::string with_last_words(const std::string& text, const Round& round) {
  return round.last_words.empty() ? text : text + "; its standard error ends with:\n" + round.last_words;
}

}  // namespace

Inquiry::Inquiry(const Recipe& recipe, Conversation& conversation, Batch& batch, std::span<Item* const> items,
                 int& convictions)
    : recipe_(recipe),
      conversation_(conversation),
      batch_(batch),
      items_(items),
      convictions_(convictions),
      line_starts_{0} {
  for (const Item* const item : items) {
    json::write(json::value_of(*item), text_);
    text_.append('\n');
    line_starts_.push_back(text_.size());
  }
}

void Inquiry::run() {
  try {
    while (next_ < items_.size()) ask_together(std::min(items_.size(), next_ + round_records));
  } catch (const Interrupted&) {
    for (Item* const item : items_.subspan(next_)) batch_.defer(*item, {});
  }
}

void Inquiry::ask_together(std::size_t end) {
  Round round = ask(next_, end);
  if (round.end == End::complete) return accept(round.answers);
  if (round.end == End::surplus || round.end == End::shortfall || round.answers.size() == end - next_)
    return sort_out(end);

  // The first with no answer is only a suspect: the program may have taken later answers with it.
  accept_checked(round.answers);
  bool is_found = try_alone(std::move(round));
  while (!is_found && next_ < end) is_found = try_alone({});
}

/// For the answers of a round that broke off, and so was never counted. If the last is in its place, so are the others.
void Inquiry::accept_checked(std::vector<Answer>& answers) {
  if (answers.empty()) return;
  const std::size_t end = next_ + answers.size();
  const Round again = ask_last(end - 1, end);
  again.end == End::complete&& again.answers.front().line == answers.back().line ? accept(answers) : sort_out(end);
}

/// For a count that is wrong at an unknown place.
void Inquiry::sort_out(std::size_t end) {
  Round round = ask_last(next_, end);
  if (round.end == End::complete) return accept(round.answers);
  if (end - next_ == 1) return void(try_alone(std::move(round)));
  sort_out(next_ + (end - next_) / 2);
  sort_out(end);
}

bool Inquiry::try_alone(std::optional<Round> failure) {
  for (int strikes = failure ? 1 : 0; strikes < strikes_to_convict; ++strikes) {
    if (strikes + 1 == strikes_to_convict) refuse_if_broken(*failure);
    const bool needs_sure_count = failure && (failure->end == End::surplus || failure->end == End::bad_line);
    failure = needs_sure_count ? ask_last(next_, next_ + 1) : ask(next_, next_ + 1);
    if (failure->end != End::complete) continue;
    accept(failure->answers);
    return false;
  }
  if (failure->was_never_read) refuse("program_failed", "does not read its standard input", *failure);
  convict(*failure);
  return true;
}

Round Inquiry::ask(std::size_t first, std::size_t end) {
  Round round = conversation_.ask(lines(first, end), end - first, recipe_.timeout, batch_);
  if (round.answered_at_close) refuse_if_unflushed(first + round.answers.size());
  return round;
}

Round Inquiry::ask_last(std::size_t first, std::size_t end) {
  return conversation_.ask_last(lines(first, end), end - first, batch_);
}

/// The answer may just have been a little late. It was held back if it comes quickly only when the input is closed.
void Inquiry::refuse_if_unflushed(std::size_t index) {
  const Round closed = ask_last(index, index + 1);
  if (closed.end != End::complete || closed.took > recipe_.timeout) return;
  const Round open = conversation_.ask(lines(index, index + 1), 1, 2 * closed.took + 500ms, batch_);
  if (!open.answered_at_close) return;
  refuse("not_flushed",
         "answers only when its input ends; it must read line by line, and flush its output after each answer "
         "(python3 -u, jq --unbuffered, stdbuf -oL)",
         open);
}

/// Before a record's last try, a new program must show that it does not fail by itself.
void Inquiry::refuse_if_broken(const Round& failure) {
  const bool was_silent = failure.end == End::hung || failure.end == End::shortfall;
  const Round idle = conversation_.watch_idle(50ms + (was_silent ? 0s : 2 * failure.took), batch_);
  if (idle.end == End::complete) return;
  // With no record yet, none of the program's words can be a record's.
  const std::string text = with_last_words(
      fmt::format("{} {}", recipe_.command.name, with_evidence(idle.problem + " before it got any record", idle)),
      idle);
  throw Exception({Category::fatal, "program_failed", text, text});
}

void Inquiry::refuse(const char* type, const std::string& what, const Round& round) const {
  const std::string pattern = fmt::format("{} {}", recipe_.command.name, what);
  throw Exception({Category::fatal, type, with_last_words(pattern, round), pattern});
}

void Inquiry::accept(std::vector<Answer>& answers) {
  for (Answer& answer : answers) {
    convictions_ = 0;
    Item& item = *items_[next_++];
    if (const auto* const record = std::get_if<json::Value>(&answer.meaning)) {
      json::replace(batch_, item, *record);
    } else if (auto* const error = std::get_if<Error>(&answer.meaning)) {
      error->message = recipe_.secrets.mask(error->message);
      error->trace = recipe_.trace;
      batch_.fail(item, std::move(*error));
    } else {
      batch_.filter(item);
    }
  }
}

void Inquiry::convict(const Round& failure) {
  const auto [type, reason] = [&]() -> std::pair<const char*, const char*> {
    switch (failure.end) {
      case End::died: return {"crashed", "crashed"};
      case End::hung:
      case End::shortfall: return {"timed_out", "timed_out"};
      case End::long_line: return {"reply_too_large", "too_large"};
      default: return {"bad_reply", "failed"};
    }
  }();
  const std::string pattern = fmt::format("{} {}", recipe_.command.name, failure.problem);
  const std::string trace = failure.last_words.empty() ? pattern : pattern + "\n" + failure.last_words;
  const Category category = ++convictions_ > max_convictions_in_a_row ? Category::retryable : Category::poison;
  batch_.fail(*items_[next_++], {category, type, with_evidence(pattern, failure), pattern, reason, trace});
}

std::string_view Inquiry::lines(std::size_t first, std::size_t end) const {
  return text_.view().substr(line_starts_[first], line_starts_[end] - line_starts_[first]);
}

}  // namespace bycatch::steps::exec
