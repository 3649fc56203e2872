#pragma once

#include "io/descriptor.hpp"

#include <bycatch/time.hpp>

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace bycatch::steps::exec {

struct Command {
  std::vector<std::string> arguments;
  std::string directory;  ///< Empty for the current one.
  std::string name;       ///< For messages.
};

/// A running program, and the pipes to it. It has a session of its own, so a terminal's Ctrl-C does not reach it, and
/// its whole process group dies with this object, or with this process.
class Program {
 public:
  /// A fatal error if it cannot be started.
  explicit Program(const Command& command);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Waits until a pipe is ready, but no longer than `limit`. Writes what fits, and takes that off `input`; reads what
  /// there is.
  void pump(std::string_view& input, Duration limit);
  void close_input() { input_.close(); }

  /// Valid until the next `pump`.
  std::optional<std::string_view> next_line();
  /// What it has written since its last whole line.
  std::string_view partial_line() const { return std::string_view(output_text_).substr(taken_); }
  /// No more output will come.
  bool has_ended() const { return !output_.is_open(); }
  /// Whether it is computing, as opposed to waiting for something.
  bool is_busy() const;
  /// Whether it has read none of what it was sent.
  bool has_never_read() const;

  /// Once it `has_ended`: words such as "exited with code 3".
  std::string ending();
  static constexpr std::string_view clean_exit = "exited with code 0";
  /// The end of its standard error.
  const std::string& last_words() const { return error_text_; }

 private:
  void write_some(std::string_view& input);
  bool read_output();
  bool read_errors();
  /// Leaves it a zombie, so that its id cannot pass to another process.
  std::optional<std::string> exit_status() const;

  pid_t id_ = -1;
  Descriptor input_;
  Descriptor output_;
  Descriptor errors_;
  Descriptor lifeline_;
  std::size_t bytes_written_ = 0;
  std::string output_text_;
  std::size_t taken_ = 0;
  std::size_t searched_ = 0;
  std::string error_text_;
};

}  // namespace bycatch::steps::exec
