#include "formats/record_reader.hpp"

namespace bycatch::formats {
namespace {

bool is_line_end(char c) { return c == '\n' || c == '\r'; }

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

RecordReader::RecordReader(ByteInput input, Format format, std::string name, Stream stream, const Context& context,
                           Offset start)
    : input_(std::move(input)),
      format_(std::move(format)),
      name_(std::move(name)),
      stream_(std::make_shared<Stream>(std::move(stream))),
      context_(context),
      offset_(std::move(start)) {
  if (offset_.bytes > 0) use(resume_splitter(offset_.state));
}

void RecordReader::trust_earlier_blocks(std::string_view hash_at_start) {
  trusted_bytes_ = offset_.bytes - offset_.bytes % RunningHash::block_bytes;
  hash_.rewind_to(hash_at_start);
}

std::string RecordReader::skip_to_start() {
  bool is_inside_line = false;
  for (std::uint64_t left = offset_.bytes - trusted_bytes_; left > 0 && input_rest_ == Rest::more; left -= start_) {
    fill();
    start_ = std::min<std::uint64_t>(left, buffer_.size());
    hash_.add(buffer_.view().substr(0, start_));
    if (start_ > 0) is_inside_line = !is_line_end(buffer_.view()[start_ - 1]);
  }
  // Half of a JSON record was a dead letter, but half of a row passed for a whole one.
  if (!is_inside_line || is_json()) return hash();
  while (unread().empty() && input_rest_ == Rest::more) fill();
  return unread().empty() || is_line_end(unread().front()) ? hash() : "";
}

Source::Status RecordReader::read(Chunk& chunk) {
  for (bool has_filled = false;; has_filled = true) {
    if (splitter_ || begin()) {
      chunk.set_stream(stream_);
      const bool took = (!spill_ && take_records(chunk)) || spill_long_record(chunk);
      const bool is_over = input_rest_ == Rest::nothing;
      const std::optional<std::string> problem = is_over ? splitter_->unfinished() : std::nullopt;
      if (took) return is_over && !problem && unread().empty() ? Source::Status::end : Source::Status::more;
      if (problem && !may_be_unfinished_) fatal("damaged_input", name_ + " " + *problem);
      if (problem && !unread().empty()) {
        chunk.add(unread(), offset_.line_ends + 1);
        consume({unread().size()});
      }
    }
    if (input_rest_ == Rest::nothing) {
      if (!splitter_ && format_.skip_rows > 0 && !unread().empty())
        context_.notify(name_ + " has nothing after `skip_rows`");
      return Source::Status::end;
    }
    if (input_rest_ == Rest::later && has_filled) return Source::Status::idle;
    fill();
  }
}

Rest RecordReader::rest() const {
  const std::size_t longest =
      std::max(context_.limits.record_bytes + byte_order_mark.size() + sizeof "\r", Chunk::usual_bytes);
  return input_rest_ != Rest::nothing && unread().size() > longest ? Rest::too_much : input_rest_;
}

void RecordReader::fill() {
  if (start_ > 0) {
    const std::string kept(unread());
    buffer_.clear();
    buffer_.append(kept);
    start_ = 0;
  }
  // A long record is searched from its start each time, so it is read in growing steps.
  const std::size_t wanted = std::max(Chunk::usual_bytes, buffer_.size() / 4);
  const std::optional<std::size_t> count = input_(buffer_.room(wanted), wanted);
  buffer_.grow_by(count.value_or(0));
  input_rest_ = !count ? Rest::later : (*count == 0 ? Rest::nothing : Rest::more);
}

void RecordReader::use(std::unique_ptr<Splitter> splitter) {
  splitter_ = std::move(splitter);
  stream_ = std::make_shared<Stream>(Stream{stream_->partition, stream_->topic, splitter_->context()});
}

/// Returns false while it needs to see more.
bool RecordReader::begin() {
  if (unread().empty()) return false;
  Beginning beginning = begin_splitter(unread(), rest(), format_, name_);
  if (!beginning.splitter) {
    if (rest() == Rest::too_much) fatal("wrong_format", name_ + " has no first row within limits.record_size");
    return false;
  }
  use(std::move(beginning.splitter));
  consume(beginning.preamble);
  return true;
}

bool RecordReader::take_records(Chunk& chunk) {
  const std::string_view text = unread();
  // Records point into the chunk's own copy, which is made in one piece once its length is known.
  char* copy = nullptr;
  Cut all;
  for (Rest after = rest(); all.bytes < text.size() && !chunk.full();) {
    const Cut cut = splitter_->next(text.substr(all.bytes), after);
    if (cut.bytes == 0) break;
    if (copy == nullptr) copy = chunk.arena().allocate<char>(text.size());
    const std::int64_t line = offset_.line_ends + all.line_ends + 1;
    if (cut.record.size() > context_.limits.record_bytes) {
      chunk.reject(cut.record, line, too_large_error(cut.record.size(), context_.limits));
    } else if (may_be_unfinished_ && !is_json() && !cut.record.empty() &&
               !is_line_end(text[all.bytes + cut.bytes - 1])) {
      const std::string message = "the input stopped before this line's end, so it may be cut short";
      chunk.reject(cut.record, line, {Category::poison, "cut_short", message, message, "undecodable"});
    } else if (!cut.record.empty()) {
      chunk.add_view({copy + (cut.record.data() - text.data()), cut.record.size()}, line);
    }
    all.bytes += cut.bytes;
    all.line_ends += cut.line_ends;
    after = input_rest_;
  }
  if (copy == nullptr) return false;
  text.copy(copy, all.bytes);
  consume(all);
  return true;
}

/// Moves a record that is past the limit to a temporary file, piece by piece. Returns whether it reached its end.
bool RecordReader::spill_long_record(Chunk& chunk) {
  const bool is_first = !spill_;
  if (is_first) {
    if (rest() != Rest::too_much) return false;
    spill_ = context_.files->open_temporary(context_.state_dir);
    spill_line_ = offset_.line_ends + 1;
  }
  Cut cut;
  const bool ends = splitter_->next_piece(unread(), is_first, cut);
  spill_->write(cut.record);
  consume(cut);
  if (!ends && input_rest_ != Rest::nothing) return false;

  std::uint64_t size = spill_->info().size;
  if (spill_->read_string(size - 1, 1) == "\r") --size;
  const std::string start = spill_->read_string(0, 100);
  RecordExtras extras{.defect = too_large_error(size, context_.limits),
                      .blob = std::make_shared<FileBlob>(std::move(spill_), size)};
  chunk.add(start, spill_line_, std::move(extras));
  return true;
}

void RecordReader::consume(const Cut& cut) {
  hash_.add(unread().substr(0, cut.bytes));
  offset_.bytes += cut.bytes;
  offset_.line_ends += cut.line_ends;
  start_ += cut.bytes;
}

}  // namespace bycatch::formats
