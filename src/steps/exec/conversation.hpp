#pragma once

#include "core/secrets.hpp"
#include "steps/exec/answer.hpp"
#include "steps/exec/program.hpp"

#include <bycatch/step.hpp>

namespace bycatch::steps::exec {

/// All that an `exec` step was told.
struct Recipe {
  Command command;
  Duration timeout{};
  Limits limits;
  std::string trace;
  Secrets secrets;
};

/// What came of sending some lines.
struct Round {
  enum class End : std::uint8_t {
    complete,   ///< One answer for each line, and nothing else.
    died,       ///< The program ended first.
    hung,       ///< The next answer did not come in time.
    bad_line,   ///< A line was no answer.
    long_line,  ///< A line was over the limit.
    surplus,    ///< There were more answers than lines.
    shortfall,  ///< The program was waiting for input, with answers missing.
  };

  End end = End::complete;
  std::vector<Answer> answers{};
  std::string problem{};     ///< What the program did, free of records' values.
  std::string evidence{};    ///< The offending line.
  std::string last_words{};  ///< The end of its standard error.
  Duration took{};
  bool answered_at_close = false;  ///< It hung, and gave all that was missing once its input was closed.
  bool was_never_read = false;
};

/// Thrown when the run will wait no longer.
struct Interrupted {};

/// Sends lines to a program, and reads its answers. After a round that is not complete, the next has a new program.
class Conversation {
 public:
  explicit Conversation(const Recipe& recipe) : recipe_(recipe), parser_(recipe.limits.depth + 1) {}

  void start();
  /// `text` holds `count` whole lines. Answers are in the batch's arena.
  Round ask(std::string_view text, std::size_t count, Duration timeout, Batch& batch);
  /// The same, but closes the input after the lines and reads to the end, which is the one sure way to count answers.
  Round ask_last(std::string_view text, std::size_t count, Batch& batch);
  /// Sends nothing for this long, and then until the program rests.
  Round watch_idle(Duration time, Batch& batch);
  /// Lets the program end by itself.
  void finish();

 private:
  using Instant = std::chrono::steady_clock::time_point;

  void begin(std::size_t count, Batch& batch);
  void await_answers(std::string_view& text, Duration timeout, bool closes_input);
  void await_silence(Duration time, Duration limit);
  void examine_hang();
  void listen(std::string_view& text, Instant deadline);
  void take_lines();
  void take_line(std::string_view line);
  void note_death();
  void demand_clean_exit();
  void fail(Round::End end, std::string problem, std::string_view evidence = {});
  Round conclude();
  void refuse_late_answers();
  bool is_sound() const { return round_.end == Round::End::complete; }

  const Recipe& recipe_;
  json::Parser parser_;
  std::optional<Program> program_;
  bool has_answered_ = false;

  Batch* batch_ = nullptr;
  Round round_;
  std::size_t wanted_ = 0;
  Instant began_at_;
  Duration longest_gap_{};
};

}  // namespace bycatch::steps::exec
