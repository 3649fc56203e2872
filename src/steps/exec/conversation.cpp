#include "steps/exec/conversation.hpp"

#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bycatch::steps::exec {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;
using End = Round::End;

constexpr Duration patience_check = 50ms;
constexpr Duration longest_silence = 50ms;
constexpr Duration time_to_flush = 500ms;
constexpr Duration time_to_exit = 5s;
/// For `{"record": }` around a record of the largest size.
constexpr std::size_t envelope_bytes = 64;

Duration since(steady_clock::time_point start) { return std::chrono::ceil<Duration>(steady_clock::now() - start); }

}  // namespace

void Conversation::start() {
  program_.emplace(recipe_.command);
  has_answered_ = false;
}

Round Conversation::ask(std::string_view text, std::size_t count, Duration timeout, Batch& batch) {
  begin(count, batch);
  await_answers(text, timeout, false);
  // After a surplus answer, the count is reached while the true last answer is still on its way.
  if (is_sound()) await_silence(std::min(2 * longest_gap_, longest_silence), longest_silence);
  if (is_sound() && program_->has_ended()) demand_clean_exit();
  if (round_.end == End::hung && text.empty()) examine_hang();
  return conclude();
}

Round Conversation::ask_last(std::string_view text, std::size_t count, Batch& batch) {
  begin(count, batch);
  await_answers(text, recipe_.timeout, true);
  const Duration until_answered = since(began_at_);
  const Instant deadline = steady_clock::now() + std::min(recipe_.timeout, time_to_exit);
  while (is_sound() && !program_->has_ended() && steady_clock::now() < deadline) listen(text, deadline);
  if (is_sound()) demand_clean_exit();
  Round round = conclude();
  round.took = until_answered;
  program_.reset();
  return round;
}

Round Conversation::watch_idle(Duration time, Batch& batch) {
  begin(0, batch);
  await_silence(time, time + recipe_.timeout);
  if (is_sound() && program_->has_ended()) note_death();
  return conclude();
}

void Conversation::finish() {
  if (!program_ || !has_answered_) return program_.reset();
  program_->close_input();
  std::string_view nothing;
  for (const Instant start = steady_clock::now(); !program_->has_ended() &&
                                                  since(start) < std::min(recipe_.timeout, time_to_exit) &&
                                                  program_->partial_line().size() <= recipe_.limits.record_bytes;) {
    program_->pump(nothing, patience_check);
    refuse_late_answers();
  }
  // It may still have files to close.
  if (program_->has_ended()) program_->ending();
  program_.reset();
}

void Conversation::begin(std::size_t count, Batch& batch) {
  if (batch.patience() == Batch::Patience::send_no_more || batch.patience() == Batch::Patience::none)
    throw Interrupted();
  if (program_ && has_answered_) {
    std::string_view nothing;
    program_->pump(nothing, {});
    refuse_late_answers();
    if (program_->has_ended()) program_.reset();
  }
  if (!program_) start();
  batch_ = &batch;
  round_ = {};
  wanted_ = count;
  began_at_ = steady_clock::now();
  longest_gap_ = {};
}

/// With no record waiting, an answer means that earlier ones, which are past recall, may have been misplaced.
void Conversation::refuse_late_answers() {
  Arena arena;
  while (const std::optional<std::string_view> line = program_->next_line()) {
    if (!read_answer(*line, parser_, arena)) continue;
    program_.reset();
    const std::string text = fmt::format(
        "{} gave more answers than it got records, so some records may have been written "
        "with another's answer; it must print exactly one line for each",
        recipe_.command.name);
    throw Exception({Category::fatal, "extra_answer", text, text});
  }
}

void Conversation::await_answers(std::string_view& text, Duration timeout, bool closes_input) {
  Instant last_answer_at = steady_clock::now();
  while (is_sound() && round_.answers.size() < wanted_) {
    if (program_->has_ended()) return note_death();
    if (since(last_answer_at) >= timeout) {
      round_.was_never_read = program_->has_never_read();
      return fail(End::hung, "gave no answer within " + duration_text(timeout));
    }
    const std::size_t before = round_.answers.size();
    // With no wait, the input is closed as soon as the last of it is written.
    listen(text, closes_input && !text.empty() ? steady_clock::now() + 1ms : last_answer_at + timeout);
    if (closes_input && text.empty()) program_->close_input();
    if (round_.answers.size() == before) continue;
    if (before > 0) longest_gap_ = std::max(longest_gap_, since(last_answer_at));
    last_answer_at = steady_clock::now();
  }
  if (is_sound() && !text.empty()) fail(End::surplus, "answered a record before it had read it");
}

void Conversation::await_silence(Duration time, Duration limit) {
  std::string_view nothing;
  const Instant start = steady_clock::now();
  for (Duration pause = 20us; is_sound() && !program_->has_ended(); pause = std::min<Duration>(2 * pause, 2ms)) {
    const bool is_over = since(start) >= limit || (since(start) >= time && !program_->is_busy());
    listen(nothing, is_over ? start : std::max<Instant>(start + time, steady_clock::now() + pause));
    if (is_over) return;
  }
}

/// A program that ends when its input does was not stuck on a record: it holds its answers back, or has left one out.
void Conversation::examine_hang() {
  Round hang = round_;
  round_.end = End::complete;
  program_->close_input();
  std::string_view nothing;
  const Instant deadline = steady_clock::now() + time_to_flush;
  while (is_sound() && !program_->has_ended() && steady_clock::now() < deadline) listen(nothing, deadline);
  hang.answered_at_close = round_.answers.size() >= wanted_;
  if (!hang.answered_at_close && program_->has_ended()) hang.end = End::shortfall;
  round_ = std::move(hang);
}

void Conversation::listen(std::string_view& text, Instant deadline) {
  if (batch_->patience() == Batch::Patience::none) {
    program_.reset();
    throw Interrupted();
  }
  program_->pump(text, std::clamp<Duration>(-since(deadline), 0s, patience_check));
  take_lines();
}

void Conversation::take_lines() {
  for (std::optional<std::string_view> line; is_sound() && (line = program_->next_line());) take_line(*line);
  const std::string_view rest = program_->partial_line();
  if (is_sound() && rest.size() > recipe_.limits.record_bytes + envelope_bytes) take_line(rest);
}

void Conversation::take_line(std::string_view line) {
  if (line.size() > recipe_.limits.record_bytes + envelope_bytes)
    return fail(End::long_line, "printed a line of more than " + size_text(recipe_.limits.record_bytes));
  if (trim(line).empty()) return;
  auto answer = read_answer(line, parser_, batch_->arena());
  if (!answer) return fail(End::bad_line, fmt::format("printed a line that is no answer ({})", answer.error()), line);
  if (round_.answers.size() == wanted_) return fail(End::surplus, "printed an answer too many", line);
  round_.answers.push_back(std::move(*answer));
  has_answered_ = true;
}

void Conversation::note_death() {
  // Its last answer may lack only the line end.
  auto last = read_answer(program_->partial_line(), parser_, batch_->arena());
  if (last && round_.answers.size() + 1 == wanted_) return round_.answers.push_back(std::move(*last));
  fail(End::died, program_->ending());
}

/// A surplus answer can make up the count for a last record that the program died or hung on.
void Conversation::demand_clean_exit() {
  if (wanted_ == 1) return;
  if (!program_->has_ended()) return fail(End::hung, "did not exit when its input ended");
  if (std::string ending = program_->ending(); ending != Program::clean_exit) fail(End::died, std::move(ending));
}

void Conversation::fail(End end, std::string problem, std::string_view evidence) {
  round_.end = end;
  round_.problem = std::move(problem);
  round_.evidence = to_text(recipe_.secrets.mask(trim(evidence), 300));
}

Round Conversation::conclude() {
  round_.took = since(began_at_);
  if (!is_sound()) round_.last_words = to_text(recipe_.secrets.mask(trim(program_->last_words())));
  if (!is_sound() || program_->has_ended()) program_.reset();
  return std::move(round_);
}

}  // namespace bycatch::steps::exec
