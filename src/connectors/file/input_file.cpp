#include "connectors/file/input_file.hpp"

#include <fmt/format.h>

#include <iomanip>
#include <sstream>

namespace bycatch::file {
namespace {

constexpr std::size_t kept_bytes = 2048;

}  // namespace

Mark Mark::parse(const std::string& text, const std::string& partition) {
  Mark mark;
  std::istringstream in(text);
  if (!(in >> mark.offset.bytes >> mark.offset.line_ends >> mark.hash >> mark.stamp)) {
    fatal("damaged_state", fmt::format("the checkpoint of {} is damaged", partition));
  }
  in >> mark.inode >> mark.plain_stamp >> std::quoted(mark.offset.state);
  return mark;
}

std::string Mark::to_string() const {
  std::ostringstream text;
  text << fmt::format("{} {} {} {} {} {} ", offset.bytes, offset.line_ends, hash, stamp, inode, plain_stamp)
       << std::quoted(offset.state);
  return text.str();
}

std::string stamp_of(const FileInfo& info) {
  const auto age = std::chrono::system_clock::now().time_since_epoch() - std::chrono::nanoseconds(info.changed_ns);
  return age < std::chrono::seconds(2) ? "-" : fmt::format("{}/{}/{}", info.inode, info.size, info.changed_ns);
}

InputFile::InputFile(const std::string& path, const formats::Format& format, Stream stream, const Context& context,
                     Mark start, bool is_followed)
    : path_(path),
      stream_(std::move(stream)),
      start_(std::move(start)),
      is_followed_(is_followed),
      file_(context.files->open(path, FileSystem::Mode::read)),
      info_(file_->info()),
      stamp_(stamp_of(info_)),
      plain_stamp_(format.encoding.empty() && !formats::is_compressed(file_->read_string(0, 4)) ? stamp_ : "-"),
      reader_(formats::unpack(std::bind_front(&InputFile::read_stored, this), format.encoding, path),
              format.for_file(stream_.topic), path, stream_, context, start_.offset) {}

bool InputFile::reach_mark() {
  if (start_.offset.bytes == 0) return true;
  const std::uint64_t last_block = start_.offset.bytes - start_.offset.bytes % RunningHash::block_bytes;
  // The reader takes the first bytes that it sees for the file's beginning.
  if (plain_stamp_ != "-" && plain_stamp_ == start_.plain_stamp && last_block > 0 &&
      !formats::is_compressed(file_->read_string(last_block, 4))) {
    reader_.trust_earlier_blocks(start_.hash);
    next_byte_ = last_block;
    head_ = file_->read_string(0, kept_bytes);
    tail_ = file_->read_string(next_byte_ - kept_bytes, kept_bytes);
  }
  return reader_.skip_to_start() == start_.hash;
}

Source::Status InputFile::read(Chunk& chunk) {
  const std::uint64_t before = reader_.offset().bytes;
  const Source::Status status = reader_.read(chunk);
  const formats::Offset offset = reader_.offset();
  const bool has_ended = status == Source::Status::end;
  if (offset.bytes > 0 && !reader_.is_inside_record() && (offset.bytes != before || has_ended)) {
    // With nothing new, the checkpoint still takes the stamp, which spares the next run from reading the file again.
    chunk.set_checkpoint(Mark{offset, reader_.hash(), has_ended ? stamp_ : "-", info_.inode, plain_stamp_}.to_string());
  }
  return status;
}

Duration InputFile::quiet_time() const {
  return std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - last_growth_);
}

std::optional<std::size_t> InputFile::read_stored(char* into, std::size_t bytes) {
  const std::size_t count = file_->read_at(next_byte_, into, bytes);
  // Checked after the read, so that new content cannot slip in between the two.
  was_rewritten_ = was_rewritten_ || !still_holds_what_was_read();
  if (was_rewritten_ && !is_followed_)
    fatal("input_changed", path_ + " was cut short or replaced while it was being read");
  if (was_rewritten_ || (count == 0 && is_followed_)) return std::nullopt;

  const std::string_view piece(into, count);
  head_ += piece.substr(0, kept_bytes - head_.size());
  tail_ += piece.substr(count - std::min(count, kept_bytes));
  tail_.erase(0, tail_.size() - std::min(tail_.size(), kept_bytes));
  next_byte_ += count;
  last_growth_ = std::chrono::steady_clock::now();
  return count;
}

bool InputFile::still_holds_what_was_read() {
  return next_byte_ == 0 || (file_->read_string(next_byte_ - tail_.size(), tail_.size()) == tail_ &&
                             (!is_followed_ || file_->read_string(0, head_.size()) == head_));
}

}  // namespace bycatch::file
