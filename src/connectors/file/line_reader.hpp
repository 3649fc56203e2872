#pragma once

#include "connectors/file/connector.hpp"
#include "core/buffer.hpp"
#include "core/hash.hpp"
#include "io/file_system.hpp"

#include <bycatch/source.hpp>

namespace bycatch::file {

/// How far into its input a reader is.
struct Offset {
  std::uint64_t bytes = 0;
  std::int64_t line_ends = 0;
};

/// Cuts bytes into records at line ends. Blank lines, byte order marks and the `\r` of `\r\n` are no part of a record.
/// Memory stays within the record size limit, however long a line is.
class LineReader {
 public:
  /// Gives the count of bytes that it read: 0 at the end, and nothing if none has come yet.
  using Input = std::function<std::optional<std::size_t>(char* into, std::size_t bytes)>;

  /// `input` continues at `start`. `name` is for messages.
  LineReader(Input input, std::string name, Content content, const Context& context, Offset start = {},
             RunningHash hash = {});

  Source::Status read(Chunk& chunk);

  /// The end of what was handed out, and the hash of all before it.
  Offset offset() const { return offset_; }
  std::string hash() const { return hash_.hex(); }
  /// A line that is too long is half read, so this is no place for a checkpoint.
  bool is_inside_line() const { return spill_ != nullptr; }

 private:
  std::string_view unread() const { return buffer_.view().substr(start_); }
  bool fill();
  bool check_beginning();
  bool take_lines(Chunk& chunk);
  bool spill_long_line(Chunk& chunk);
  void consume(std::size_t bytes);
  Error too_large(std::uint64_t bytes) const;

  Input input_;
  std::string name_;
  const Context& context_;
  Offset offset_;
  RunningHash hash_;
  bool beginning_is_checked_;
  bool input_ended_ = false;

  Buffer buffer_;
  std::size_t start_ = 0;
  std::size_t searched_ = 0;  ///< So many unread bytes are known to hold no line end.
  std::unique_ptr<File> spill_;
};

}  // namespace bycatch::file
