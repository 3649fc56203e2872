#include <bycatch/source.hpp>

namespace bycatch {

void Chunk::add(std::string_view bytes, std::int64_t position, Envelope envelope) {
  add(bytes, position, RecordExtras{.envelope = std::make_shared<const Envelope>(std::move(envelope))});
}

void Chunk::add(std::string_view bytes, std::int64_t position, RecordExtras extras) {
  add(bytes, position);
  records_.back().extras = extras_.emplace_back(std::make_unique<RecordExtras>(std::move(extras))).get();
}

void Chunk::add_view(std::string_view bytes, std::int64_t position) {
  records_.push_back({bytes, position});
  bytes_ += bytes.size();
  has_empty_record_ |= bytes.empty();
}

void Chunk::borrow(const Record& record) {
  add_view(record.bytes, record.position);
  records_.back().extras = record.extras;
}

void Chunk::reject(std::string_view bytes, std::int64_t position, Error error) {
  // A retry would skip the source, and so pass the very check that failed.
  if (error.category == Category::retryable || error.category == Category::outage) error.category = Category::poison;
  add(bytes, position, RecordExtras{.defect = std::move(error)});
}

std::int64_t Chunk::add_positions(std::int64_t first, std::int64_t end) {
  const std::size_t before = records_.size();
  records_.resize(std::max(before, std::min<std::size_t>(wanted_records_, before + (end - first))));
  for (std::size_t index = before; index < records_.size(); ++index) records_[index].position = first++;
  return first;
}

const std::shared_ptr<const Stream>& Chunk::stream() const {
  static const auto unnamed = std::make_shared<const Stream>(Stream{"source", "source"});
  return stream_ ? stream_ : unnamed;
}

void Chunk::reset(std::size_t wanted_records, std::size_t wanted_bytes) {
  records_.clear();
  extras_.clear();
  arena_.reset();
  bytes_ = 0;
  has_empty_record_ = false;
  wanted_records_ = wanted_records;
  wanted_bytes_ = wanted_bytes;
  stream_.reset();
  checkpoint_.reset();
}

}  // namespace bycatch
