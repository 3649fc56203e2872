#pragma once

#include "connectors/file/connector.hpp"
#include "formats/record_reader.hpp"

namespace bycatch::file {

/// The checkpoint of one input file. It holds a hash of all that was read, so an offset is never applied to other
/// content, and the file may be moved, copied or appended to.
struct Mark {
  formats::Offset offset{};
  std::string hash{};
  std::string stamp = "-";  ///< Of the file, if it was read to its end.
  std::uint64_t inode = 0;
  /// Of a file that is not packed, when it was opened. While it has this stamp, what was read need not be checked.
  std::string plain_stamp = "-";

  static Mark parse(const std::string& text, const std::string& partition);
  std::string to_string() const;
};

/// Changes whenever the file does. A change within the same tick of the file system's clock would not show, so a file
/// that was just written has no stamp, which is `-`.
std::string stamp_of(const FileInfo& info);

/// One open input file, read from a mark.
class InputFile {
 public:
  /// The end of a followed file is only a pause.
  InputFile(const std::string& path, const formats::Format& format, Stream stream, const Context& context, Mark start,
            bool is_followed);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  /// Reads up to the mark. Returns whether the file still begins with what was read before.
  bool reach_mark();
  /// Sets the chunk's checkpoint, if it has moved.
  Source::Status read(Chunk& chunk);
  /// Its writer has moved on, perhaps in the middle of a line.
  void stop_following() {
    is_followed_ = false;
    reader_.allow_unfinished();
  }
  /// It no longer has its name. `quiet_time` counts from the first such call.
  void note_rotation() {
    if (!std::exchange(is_rotated_, true)) last_growth_ = std::chrono::steady_clock::now();
  }

  /// What was read is no longer there, so no more is.
  bool was_rewritten() const { return was_rewritten_; }
  const std::string& path() const { return path_; }
  const Stream& stream() const { return stream_; }
  const FileInfo& info() const { return info_; }
  const std::string& stamp() const { return stamp_; }
  std::uint64_t stored_bytes_read() const { return next_byte_; }
  Duration quiet_time() const;

 private:
  std::optional<std::size_t> read_stored(char* into, std::size_t bytes);
  bool still_holds_what_was_read();

  std::string path_;
  Stream stream_;
  Mark start_;
  bool is_followed_;
  std::unique_ptr<File> file_;
  FileInfo info_;  ///< When it was opened.
  std::string stamp_;
  std::string plain_stamp_;
  formats::RecordReader reader_;

  std::uint64_t next_byte_ = 0;
  std::string head_;  ///< The first and the last bytes that were read, as they are stored.
  std::string tail_;
  bool was_rewritten_ = false;
  bool is_rotated_ = false;
  std::chrono::steady_clock::time_point last_growth_ = std::chrono::steady_clock::now();
};

}  // namespace bycatch::file
