#include "connectors/kafka/source.hpp"

#include "formats/format.hpp"
#include "json/number.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>

namespace bycatch::kafka {
namespace {

constexpr int idle_wait_ms = 20;

std::int64_t offset_in(const std::string& checkpoint) {
  const auto offset = json::to_int64(checkpoint);
  if (!offset) fatal("damaged_state", "the checkpoint of a Kafka partition is damaged");
  return *offset;
}

}  // namespace

KafkaSource::KafkaSource(SourceOptions options)
    : options_(std::move(options)),
      seat_(fmt::format("bycatch-{:08x}{:08x}", std::random_device()(), std::random_device()())) {}

void KafkaSource::forget_positions() {
  Client(options_.cluster, {RD_KAFKA_PRODUCER}).forget_offsets(options_.group, options_.topics);
}

std::optional<Assignment> KafkaSource::next_assignment(const Context& /*context*/) {
  if (!member_) member_ = std::make_unique<Member>(options_.cluster, options_.group, seat_, options_.topics);
  return member_->next_assignment(places_);
}

void KafkaSource::leave() noexcept {
  fetcher_.reset();
  member_.reset();
}

void KafkaSource::open(const Context& context, const Checkpoints& checkpoints) {
  context_ = &context;
  last_ = {};
  partitions_.clear();
  fetcher_.reset();
  fetcher_ = std::make_unique<Fetcher>(options_.cluster, options_.group, context.limits);
  for (const std::string& topic : member_ ? std::vector<std::string>() : options_.topics) {
    for (int partition = fetcher_->client().partition_count(topic); partition-- > 0;) places_.emplace(topic, partition);
  }

  Offsets starts = member_ ? member_->committed(places_) : Offsets();
  const Offsets firsts = fetcher_->first_offsets(places_);
  const Offsets ends = fetcher_->end_offsets(places_);
  for (const Place& place : places_) {
    const std::string name = name_of(place.first, place.second);
    const auto stored = checkpoints.find(name);
    if (stored != checkpoints.end()) {
      // The group is ahead only where another copy, with a store of its own, has been at work.
      const std::int64_t own = offset_in(stored->second);
      if (starts[place] > own)
        context.notify(
            fmt::format("{} goes on from the group's offset {}; the store's is {}", name, starts[place], own));
      starts[place] = std::max(starts[place], own);
    }
    starts.try_emplace(place, options_.starts_at_end && member_ ? ends.at(place) : firsts.at(place));
    starts[place] = checked_start(place, starts[place], firsts.at(place), ends.at(place));
    const bool is_stored = stored != checkpoints.end() && offset_in(stored->second) == starts[place];
    partitions_[place] = {place, std::make_shared<Stream>(Stream{name, place.first, options_.context}), starts[place],
                          ends.at(place), is_stored};
  }
  fetcher_->start(starts);
  if (member_) member_->note_done(starts);
}

std::int64_t KafkaSource::checked_start(const Place& place, std::int64_t wanted, std::int64_t first,
                                        std::int64_t end) const {
  if (wanted >= first && wanted <= end) return wanted;
  const std::string name = name_of(place.first, place.second);
  const std::string gap =
      wanted < first ? fmt::format("offsets {} to {} of {} were deleted before they were read", wanted, first - 1, name)
                     : fmt::format("{} was read up to offset {}, but now ends at {}; it was cut back or made anew",
                                   name, wanted, end);
  if (!options_.skips_gaps)
    fatal("gap", gap + "\n  to go on from the oldest message that is left, set `on_gap: skip` on the source");
  context_->notify(gap + fmt::format("; going on from offset {}", first));
  return first;
}

Source::Status KafkaSource::read(Chunk& chunk) {
  // Where a partition starts is stored at once, so that a later gap shows.
  Partition* current = nullptr;
  for (auto& [place, partition] : partitions_) {
    if (current == nullptr && !std::exchange(partition.is_announced, true)) current = &partition;
  }
  const rd_kafka_message_t* message = current != nullptr ? nullptr : fetcher_->peek(idle_wait_ms);
  const bool is_announcement = current != nullptr;
  for (; message != nullptr && !chunk.full(); fetcher_->drop(), message = fetcher_->peek(0)) {
    const bool is_end = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR && !is_end) {
      if (current != nullptr) break;
      refuse(*message);
    }
    Partition* const partition = partition_of(*message);
    // The markers of transactions take offsets too, which only the notice of the end passes over.
    if (partition == nullptr || message->offset < partition->next + (is_end ? 1 : 0)) continue;
    if (current != nullptr && partition != current) break;
    current = partition;
    if (!is_end) add(*message, chunk);
    current->next = message->offset + (is_end ? 0 : 1);
  }
  if (current != nullptr) {
    chunk.set_stream(current->stream);
    chunk.set_checkpoint(std::to_string(current->next));
  }
  return message != nullptr || is_announcement ? Status::more : status_when_idle();
}

Source::Status KafkaSource::status_when_idle() const {
  fetcher_->client().check_welcome();
  const bool is_caught_up =
      std::ranges::all_of(partitions_, [](const auto& entry) { return entry.second.next >= entry.second.end; });
  if (is_caught_up) return options_.stops_at_end || !member_ ? Status::end : Status::idle;
  // More is on its way, so there is no need to commit now, unless the brokers are gone.
  return health().trouble.empty() ? Status::more : Status::idle;
}

KafkaSource::Partition* KafkaSource::partition_of(const rd_kafka_message_t& message) {
  if (last_.first != message.rkt || last_.second->place.second != message.partition) {
    const auto found = partitions_.find({KAFKA(topic_name)(message.rkt), message.partition});
    if (found == partitions_.end()) return nullptr;
    last_ = {message.rkt, &found->second};
  }
  return last_.second;
}

void KafkaSource::add(const rd_kafka_message_t& message, Chunk& chunk) const {
  RecordExtras extras{.envelope = envelope_of(message)};
  if (message.len > context_->limits.record_bytes)
    extras.defect = formats::too_large_error(message.len, context_->limits);
  extras.envelope || extras.defect ? chunk.add(value_of(message), message.offset, std::move(extras))
                                   : chunk.add(value_of(message), message.offset);
}

/// After a setback the source is opened again, which also finds and names a gap.
void KafkaSource::refuse(const rd_kafka_message_t& message) {
  fetcher_->client().check(message.err, "read", KAFKA(message_errstr)(&message));
  std::unreachable();
}

void KafkaSource::acknowledge(const Checkpoints& checkpoints) {
  Offsets done;
  for (const auto& [place, partition] : partitions_) {
    if (const auto found = checkpoints.find(partition.stream->partition); found != checkpoints.end())
      done[place] = offset_in(found->second);
  }
  if (member_) member_->note_done(done);
}

}  // namespace bycatch::kafka
