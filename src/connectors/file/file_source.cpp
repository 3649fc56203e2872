#include "connectors/file/file_source.hpp"

#include <fmt/format.h>

#include <sstream>

namespace bycatch::file {
namespace {

/// Changes whenever the file does. A change within the same tick of the file system's clock would not show, so a file
/// that was just written has no stamp.
std::string stamp_of(const FileInfo& info) {
  const auto age = std::chrono::system_clock::now().time_since_epoch() - std::chrono::nanoseconds(info.changed_ns);
  return age < std::chrono::seconds(2) ? "-" : fmt::format("{}/{}/{}", info.inode, info.size, info.changed_ns);
}

}  // namespace

FileSource::FileSource(Path path, Content content)
    : path_(std::move(path)), content_(content), stream_(std::make_shared<Stream>(Stream{path_.given, path_.given})) {}

void FileSource::open(const Context& context, const Checkpoints& checkpoints) {
  const std::optional<FileInfo> found = context.files->info(path_.resolved);
  if (!found) fatal(usage_error, fmt::format("no input file matches {}", path_.resolved));
  if (found->kind == FileInfo::Kind::directory)
    fatal(usage_error, fmt::format("the input {} is a folder", path_.resolved));
  file_ = context.files->open(path_.resolved, FileSystem::Mode::read);
  const FileInfo info = file_->info();
  stamp_ = stamp_of(info);
  size_ = info.size;
  reader_.reset();

  Offset offset;
  RunningHash hash;
  if (const auto saved = checkpoints.find(stream_->partition); saved != checkpoints.end()) {
    std::string saved_hash;
    std::string saved_stamp;
    if (!(std::istringstream(saved->second) >> offset.bytes >> offset.line_ends >> saved_hash >> saved_stamp)) {
      fatal("damaged_state", fmt::format("the checkpoint of {} is damaged", path_.resolved));
    }
    if (stamp_ != "-" && stamp_ == saved_stamp && offset.bytes == size_) return;
    hash = read_again(offset, saved_hash);
  }
  first_byte_ = next_byte_ = offset.bytes;
  const auto input = [this](char* into, std::size_t bytes) {
    const std::size_t count = file_->read_at(next_byte_, into, bytes);
    if (count == 0 && file_->info().size < next_byte_)
      fatal("input_changed", path_.resolved + " was cut short while it was being read");
    next_byte_ += count;
    return count;
  };
  reader_.emplace(input, path_.resolved, content_, context, offset, std::move(hash));
}

RunningHash FileSource::read_again(Offset offset, const std::string& expected_hash) {
  RunningHash hash;
  std::string piece(std::min<std::uint64_t>(Chunk::wanted_bytes, offset.bytes), '\0');
  for (std::uint64_t at = 0, count = 1; at < offset.bytes && count > 0; at += count) {
    count = file_->read_at(at, piece.data(), std::min<std::uint64_t>(piece.size(), offset.bytes - at));
    hash.add({piece.data(), count});
  }
  if (hash.hex() != expected_hash) {
    fatal("input_changed", fmt::format("{} has changed: it no longer begins with the {} bytes that were read from it\n"
                                       "  to read it from the start as a new input, give it a new name\n"
                                       "  to start the whole pipeline over, use `bycatch reset`\n"
                                       "  to continue, put the old content back",
                                       path_.resolved, offset.bytes));
  }
  return hash;
}

Source::Status FileSource::read(Chunk& chunk) {
  if (!reader_) return Status::end;
  const std::uint64_t before = reader_->offset().bytes;
  const Status status = reader_->read(chunk);
  const Offset offset = reader_->offset();
  chunk.set_stream(stream_);
  // With nothing new, the checkpoint still takes the stamp, which spares the next run from reading the file again.
  if (offset.bytes != before || before == first_byte_) {
    chunk.set_checkpoint(fmt::format("{} {} {} {}", offset.bytes, offset.line_ends, reader_->hash(), stamp_));
  }
  return status;
}

Source::Progress FileSource::progress() const {
  if (!reader_) return {};
  return {reader_->offset().bytes - first_byte_, std::max(size_, next_byte_) - first_byte_};
}

}  // namespace bycatch::file
