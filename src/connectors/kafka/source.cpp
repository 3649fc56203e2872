#include "connectors/kafka/source.hpp"

#include "core/random_id.hpp"
#include "formats/format.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bycatch::kafka {
namespace {

constexpr int idle_wait_ms = 20;

}  // namespace

KafkaSource::KafkaSource(SourceOptions options) : options_(std::move(options)), seat_("bycatch-" + random_id()) {}

void KafkaSource::forget_positions() {
  Client(options_.cluster, {RD_KAFKA_PRODUCER}).forget_offsets(options_.group, options_.topics);
}

std::optional<Assignment> KafkaSource::next_assignment(const Context& /*context*/) {
  if (member_ && member_->was_fenced()) member_.reset();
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

  const Offsets groups = member_ ? member_->committed(places_) : Offsets();
  const Offsets firsts = fetcher_->first_offsets(places_);
  const Offsets ends = fetcher_->end_offsets(places_);
  Offsets starts;
  Offsets done;
  for (const Place& place : places_) {
    const std::string name = name_of(place.first, place.second);
    const std::int64_t first = firsts.at(place);
    const std::int64_t end = ends.at(place);
    const auto stored = checkpoints.find(name);
    Position at;
    if (stored != checkpoints.end()) {
      at = Position::parse(stored->second);
    } else {
      at.first_partitions = first_partitions_of(place.first, checkpoints);
      // All that is in a partition that was added later is new.
      const bool skips_old = options_.starts_at_end && member_ && place.second < at.first_partitions;
      at.next = groups.contains(place) ? groups.at(place) : (skips_old ? end : first);
    }
    if (at.next < first)
      report_gap(fmt::format("offsets {} to {} of {} were deleted before they were read", at.next, first - 1, name));
    if (at.next > end)
      report_gap(fmt::format("{} was read up to offset {}, but now ends at {}; it was cut back or made anew", name,
                             at.next, end));
    const auto anew = made_anew_.find(name);
    if (at.next < first || at.next > end || (anew != made_anew_.end() && anew->second == at.text()))
      at = {first, at.first_partitions};

    starts[place] = at.last_offset >= first ? at.last_offset : at.next;
    done[place] = at.next;
    const bool is_stored = stored != checkpoints.end() && stored->second == at.text();
    partitions_[place] = {place,     std::make_shared<Stream>(Stream{name, place.first, options_.context}),
                          at,        end,
                          is_stored, at.last_offset < first};
  }
  fetcher_->start(starts);
  if (member_) member_->note_done(done);
}

int KafkaSource::first_partitions_of(const std::string& topic, const Checkpoints& checkpoints) const {
  const auto sibling = checkpoints.lower_bound(topic + "[");
  const bool is_known = sibling != checkpoints.end() && sibling->first.starts_with(topic + "[");
  return is_known ? Position::parse(sibling->second).first_partitions : fetcher_->client().partition_count(topic);
}

void KafkaSource::report_gap(const std::string& gap) const {
  if (!options_.skips_gaps)
    fatal("gap", gap + "\n  to go on from the oldest message that is left, set `on_gap: skip` on the source");
  context_->notify(gap + "; going on from the oldest message that is left");
}

/// Reading begins with the last message of the run before. Compaction may have taken it, which proves nothing.
void KafkaSource::verify(Partition& partition, const rd_kafka_message_t& first) {
  partition.is_verified = true;
  if (first.err != RD_KAFKA_RESP_ERR_NO_ERROR || first.offset != partition.at.last_offset ||
      KAFKA(message_timestamp)(&first, nullptr) == partition.at.last_timestamp) {
    return;
  }
  const std::string& name = partition.stream->partition;
  report_gap(fmt::format("{} has another message at offset {} than was read there; it was cut back or made anew", name,
                         first.offset));
  made_anew_[name] = partition.at.text();
  fatal(setback_error, name + " is read from its beginning");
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
    if (partition != nullptr && !partition->is_verified) {
      if (current != nullptr) break;
      verify(*partition, *message);
    }
    // The markers of transactions take offsets too, which only the notice of the end passes over.
    if (partition == nullptr || message->offset < partition->at.next + (is_end ? 1 : 0)) continue;
    if (current != nullptr && partition != current) break;
    current = partition;
    current->at.next = message->offset + (is_end ? 0 : 1);
    if (is_end) continue;
    add(*message, chunk);
    current->at.last_offset = message->offset;
    current->at.last_timestamp = KAFKA(message_timestamp)(message, nullptr);
  }
  if (current != nullptr) {
    chunk.set_stream(current->stream);
    chunk.set_checkpoint(current->at.text());
  }
  return message != nullptr || is_announcement ? Status::more : status_when_idle();
}

Source::Status KafkaSource::status_when_idle() const {
  fetcher_->client().check_welcome();
  const bool is_caught_up = std::ranges::all_of(partitions_, [](const auto& entry) {
    return entry.second.is_verified && entry.second.at.next >= entry.second.end;
  });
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
      done[place] = Position::parse(found->second).next;
  }
  if (member_) member_->note_done(done);
}

}  // namespace bycatch::kafka
