#include "connectors/file/line_reader.hpp"

#include "connectors/file/foreign_format.hpp"
#include "core/text.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace bycatch::file {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::size_t beginning_bytes = 64UZ << 10;

class FileBlob final : public Blob {
 public:
  FileBlob(std::unique_ptr<File> file, std::uint64_t size) : file_(std::move(file)), size_(size) {}
  std::uint64_t size() const override { return size_; }
  void read(const std::function<void(std::string_view)>& take) const override {
    constexpr std::uint64_t piece_bytes = 1 << 20;
    for (std::uint64_t at = 0; at < size_; at += piece_bytes)
      take(file_->read_string(at, std::min(piece_bytes, size_ - at)));
  }

 private:
  std::unique_ptr<File> file_;
  std::uint64_t size_;
};

}  // namespace

LineReader::LineReader(Input input, std::string name, Content content, const Context& context, Offset start,
                       RunningHash hash)
    : input_(std::move(input)),
      name_(std::move(name)),
      context_(context),
      offset_(start),
      hash_(std::move(hash)),
      beginning_is_checked_(start.bytes > 0 || content == Content::any) {}

Source::Status LineReader::read(Chunk& chunk) {
  for (;;) {
    if (beginning_is_checked_ || check_beginning()) {
      const bool took = spill_ ? spill_long_line(chunk) : take_lines(chunk) || spill_long_line(chunk);
      if (input_ended_ && unread().empty()) return Source::Status::end;
      if (took) return Source::Status::more;
    }
    if (!fill()) return Source::Status::idle;
  }
}

bool LineReader::fill() {
  if (start_ > 0) {
    const std::string rest(unread());
    buffer_.clear();
    buffer_.append(rest);
    start_ = 0;
  }
  const std::optional<std::size_t> count = input_(buffer_.room(Chunk::wanted_bytes), Chunk::wanted_bytes);
  if (!count) return false;
  buffer_.grow_by(*count);
  input_ended_ = *count == 0;
  return true;
}

/// Returns false while it needs to see more.
bool LineReader::check_beginning() {
  std::string_view beginning = unread().substr(0, beginning_bytes);
  const bool is_all = input_ended_ && beginning.size() == unread().size();
  const bool has_enough = is_all || beginning.size() == beginning_bytes;
  if (beginning.starts_with(byte_order_mark)) beginning.remove_prefix(byte_order_mark.size());
  if (!has_enough && !starts_with_object_line(beginning)) return false;
  if (const auto problem = foreign_format(beginning, is_all)) fatal("wrong_format", name_ + " " + *problem);
  return beginning_is_checked_ = true;
}

bool LineReader::take_lines(Chunk& chunk) {
  const std::string_view text = unread();
  std::size_t end = text.find('\n', searched_);
  if (end == std::string_view::npos && (!input_ended_ || text.empty())) {
    searched_ = text.size();
    return false;
  }
  // Records point into the chunk's own copy, which is made in one piece once its length is known.
  char* const copy = chunk.arena().allocate<char>(text.size());
  std::size_t start = 0;
  while (start < text.size() && (end != std::string_view::npos || input_ended_) && !chunk.full()) {
    std::string_view line = text.substr(start, end - start);
    const std::int64_t number = offset_.line_ends + 1;
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
    if (line.size() > context_.limits.record_bytes) {
      chunk.reject(line, number, too_large(line.size()));
    } else if (!trim(line).empty()) {
      chunk.add_view({copy + (line.data() - text.data()), line.size()}, number);
    }
    offset_.line_ends += end != std::string_view::npos ? 1 : 0;
    start = std::min(end, text.size() - 1) + 1;
    end = text.find('\n', start);
  }
  text.copy(copy, start);
  consume(start);
  return true;
}

/// Moves a line that is past the limit to a temporary file, piece by piece. Returns whether it reached the line's end.
bool LineReader::spill_long_line(Chunk& chunk) {
  if (!spill_) {
    if (unread().size() <= std::max(context_.limits.record_bytes + sizeof "\xEF\xBB\xBF\r", Chunk::wanted_bytes))
      return false;
    const bool has_state = !context_.state_dir.empty();
    spill_ = context_.files->open_temporary(has_state ? context_.state_dir
                                                      : std::filesystem::temp_directory_path().string());
    if (unread().starts_with(byte_order_mark)) consume(byte_order_mark.size());
  }
  const std::string_view piece = unread().substr(0, unread().find('\n'));
  const bool has_line_end = piece.size() < unread().size();
  spill_->write(piece);
  consume(piece.size() + (has_line_end ? 1 : 0));
  if (!has_line_end && !input_ended_) return false;

  std::uint64_t size = spill_->info().size;
  if (spill_->read_string(size - 1, 1) == "\r") --size;
  const std::string start = spill_->read_string(0, 100);
  RecordExtras extras{.defect = too_large(size), .blob = std::make_shared<FileBlob>(std::move(spill_), size)};
  chunk.add(start, offset_.line_ends + 1, std::move(extras));
  offset_.line_ends += has_line_end ? 1 : 0;
  return true;
}

void LineReader::consume(std::size_t bytes) {
  hash_.add(unread().substr(0, bytes));
  offset_.bytes += bytes;
  start_ += bytes;
  searched_ = 0;
}

Error LineReader::too_large(std::uint64_t bytes) const {
  const std::string pattern =
      fmt::format("longer than {} (limits.record_size)", size_text(context_.limits.record_bytes));
  return {Category::poison, "too_large", fmt::format("{}: {} bytes", pattern, bytes), pattern, "too_large"};
}

}  // namespace bycatch::file
