#pragma once

#include "core/buffer.hpp"
#include "core/hash.hpp"
#include "formats/byte_input.hpp"
#include "formats/splitter.hpp"
#include "io/file_system.hpp"

#include <bycatch/source.hpp>

namespace bycatch::formats {

/// How far a reader is into its text.
struct Offset {
  std::uint64_t bytes = 0;
  std::int64_t line_ends = 0;
  std::string state{};  ///< The splitter's.
};

/// Cuts text into records, each at the position of its first line. Memory stays within the record size limit, however
/// long a record is.
class RecordReader {
 public:
  /// `format` is from `for_file`. `name` is for messages. `input` continues at `start`.
  RecordReader(ByteInput input, Format format, std::string name, Stream stream, const Context& context,
               Offset start = {});

  /// For an input that begins anew in place of continuing: passes over all before `start`, and gives its hash. It gives
  /// none if a row that was taken as whole has since grown.
  std::string skip_to_start();
  /// Before that, for an input that begins only at the hash's last block before `start`.
  void trust_earlier_blocks(std::string_view hash_at_start);

  /// For an input that was stopped, not damaged: a JSON array need not close, and a record that may be cut is a dead
  /// letter.
  void allow_unfinished() { may_be_unfinished_ = true; }

  /// Also sets the chunk's stream.
  Source::Status read(Chunk& chunk);

  /// The end of what was handed out, and the hash of all before it.
  Offset offset() const { return {offset_.bytes, offset_.line_ends, splitter_ ? splitter_->state() : ""}; }
  std::string hash() const { return hash_.hex(); }
  /// A record that is too long is half read, so this is no place for a checkpoint.
  bool is_inside_record() const { return spill_ != nullptr; }

 private:
  std::string_view unread() const { return buffer_.view().substr(start_); }
  Rest rest() const;
  void fill();
  void use(std::unique_ptr<Splitter> splitter);
  bool begin();
  bool is_json() const { return format_.kind == Kind::json || format_.kind == Kind::json_lines; }
  bool take_records(Chunk& chunk);
  bool spill_long_record(Chunk& chunk);
  void consume(const Cut& cut);

  ByteInput input_;
  Format format_;
  std::string name_;
  std::shared_ptr<const Stream> stream_;
  const Context& context_;
  Offset offset_;
  RunningHash hash_;
  std::unique_ptr<Splitter> splitter_;  ///< None until the beginning is seen.
  Rest input_rest_ = Rest::more;
  bool may_be_unfinished_ = false;
  std::uint64_t trusted_bytes_ = 0;

  Buffer buffer_;
  std::size_t start_ = 0;
  std::unique_ptr<File> spill_;
  std::int64_t spill_line_ = 0;
};

}  // namespace bycatch::formats
