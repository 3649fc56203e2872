#pragma once

#include "core/buffer.hpp"
#include "steps/exec/conversation.hpp"

namespace bycatch::steps::exec {

/// Gets a verdict for each of some items from the program, and finds out which are to blame when it misbehaves.
/// Answers are matched to records only by their order, so none is used until the count has been checked.
class Inquiry {
 public:
  /// `convictions` counts those in a row, across inquiries.
  Inquiry(const Recipe& recipe, Conversation& conversation, Batch& batch, std::span<Item* const> items,
          int& convictions);

  void run();

 private:
  void ask_together(std::size_t end);
  void accept_checked(std::vector<Answer>& answers);
  void sort_out(std::size_t end);
  /// Returns whether the next item is guilty. `failure` is a round that it has failed in already, if any.
  bool try_alone(std::optional<Round> failure);
  Round ask(std::size_t first, std::size_t end);
  Round ask_last(std::size_t first, std::size_t end);
  void refuse_if_unflushed(std::size_t index);
  void refuse_if_broken(const Round& failure);
  [[noreturn]] void refuse(const char* type, const std::string& what, const Round& round) const;

  void accept(std::vector<Answer>& answers);
  void convict(const Round& failure);
  std::string_view lines(std::size_t first, std::size_t end) const;

  const Recipe& recipe_;
  Conversation& conversation_;
  Batch& batch_;
  std::span<Item* const> items_;
  int& convictions_;
  Buffer text_;
  std::vector<std::size_t> line_starts_;
  std::size_t next_ = 0;  ///< All items before this one have their verdict.
};

}  // namespace bycatch::steps::exec
