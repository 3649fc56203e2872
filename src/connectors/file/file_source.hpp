#pragma once

#include "connectors/file/connector.hpp"
#include "connectors/file/line_reader.hpp"

namespace bycatch::file {

/// Reads a regular file. Its checkpoint holds a hash of all that was read, so an offset is never applied to other
/// content, and the file may be moved, copied or appended to.
class FileSource final : public Source {
 public:
  FileSource(Path path, Content content);

  void open(const Context& context, const Checkpoints& checkpoints) override;
  Status read(Chunk& chunk) override;
  Progress progress() const override;

 private:
  RunningHash read_again(Offset offset, const std::string& expected_hash);

  Path path_;
  Content content_;
  std::shared_ptr<const Stream> stream_;
  std::unique_ptr<File> file_;
  std::optional<LineReader> reader_;  ///< None if nothing is new.
  std::string stamp_;
  std::uint64_t first_byte_ = 0;
  std::uint64_t next_byte_ = 0;
  std::uint64_t size_ = 0;
};

}  // namespace bycatch::file
