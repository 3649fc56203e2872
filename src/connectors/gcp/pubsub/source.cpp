#include "connectors/gcp/pubsub/attributes.hpp"
#include "connectors/gcp/pubsub/parts.hpp"
#include "connectors/gcp/pubsub/subscriber.hpp"
#include "core/clock.hpp"
#include "core/random_id.hpp"
#include "formats/format.hpp"
#include "io/file_system.hpp"
#include "json/number.hpp"

namespace bycatch::gcp::pubsub {
namespace {

/// A checkpoint counts the messages that this process has handed out. It means nothing to any other, to which Pub/Sub
/// delivers again what was not acknowledged.
class PubSubSource final : public Source {
 public:
  PubSubSource(SourceOptions options, const Workshop& workshop)
      : options_(std::move(options)), warns_of_order_(!workshop.keeps_order) {
    take_seat(options_.subscription + seat_mark + '0');
    // A key's retry must stay with the copy that gets its next message, and a batch job has nobody to leave retries to.
    if (workshop.make_seats && !workshop.keeps_order && !options_.stop_when_idle)
      seats_ = workshop.make_seats(options_.subscription, std::bind_front(&PubSubSource::take_seat, this));
  }

  /// After a setback the messages stay in hand, since giving them back would spend their delivery attempts.
  void open(const Context& context, const Checkpoints& checkpoints) override {
    context_ = &context;
    if (!subscriber_) {
      subscriber_.emplace(Subscriber::Options{options_.subscription, options_.emulator, options_.ack_deadline,
                                              options_.max_messages,
                                              static_cast<std::int64_t>(context.limits.memory_bytes / 8)});
      prefix_ = random_id() + " ";
      if (options_.stop_when_idle && !context.state_dir.empty()) mark_as_holding();
    }
    acknowledge(checkpoints);
    subscriber_->rewind();
  }

  Status read(Chunk& chunk) override {
    subscriber_->take(chunk.wanted_records(), [&](const proto::ReceivedMessage& received) {
      const std::string& data = received.message().data();
      RecordExtras extras{.envelope = std::make_shared<Envelope>(envelope_of(received))};
      if (data.size() > context_->limits.record_bytes)
        extras.defect = formats::too_large_error(data.size(), context_->limits);
      chunk.add(data, position_of(received.message()), std::move(extras));
      return !chunk.full();
    });
    if (subscriber_->has_ordering() && std::exchange(warns_of_order_, false))
      context_->notify(
          "the subscription is ordered, but a retried record can be overtaken; set `order: {key: meta.key}`");
    if (!chunk.records().empty()) {
      chunk.set_stream(stream_);
      chunk.set_checkpoint(prefix_ + std::to_string(subscriber_->handed_out()));
      return subscriber_->is_full() ? Status::idle : Status::more;
    }
    // A run with no state never acknowledges. In any other, what is held may be keeping more from coming.
    const bool is_drained = context_->state_dir.empty() || !subscriber_->holds_any();
    return is_drained && clock_.steady() >= leases_end_at_ &&
                   subscriber_->idle_time() > options_.stop_when_idle.value_or(Duration::max())
               ? Status::end
               : Status::idle;
  }

  void acknowledge(const Checkpoints& checkpoints) override {
    for (const auto& [partition, checkpoint] : checkpoints) {
      if (checkpoint.starts_with(prefix_))
        subscriber_->acknowledge(json::to_int64(checkpoint.substr(prefix_.size())).value());
    }
  }

  void close() noexcept override {
    if (!subscriber_) return;
    try {
      if (const Result<> finished = subscriber_->finish(); !finished) {
        context_->notify(finished.error().message);
      } else if (options_.stop_when_idle && clock_.steady() >= leases_end_at_) {
        context_->files->remove(holding_mark());
      }
    } catch (const Exception&) {  // NOLINT(bugprone-empty-catch): a mark that stays only makes the next run wait
    }
    subscriber_.reset();
  }
  bool redelivers() const override { return true; }
  bool is_endless() const override { return !options_.stop_when_idle; }
  Membership* membership() override { return seats_.get(); }

 private:
  std::string holding_mark() const { return context_->state_dir + "/holds-messages"; }

  /// What a run held when it was killed is hidden until its deadline, and the subscription only seems to be empty.
  void mark_as_holding() {
    if (context_->files->info(holding_mark())) {
      leases_end_at_ = clock_.steady() + options_.ack_deadline + *options_.stop_when_idle;
      context_->notify("the last run did not give back its messages, so this one lasts at least `ack_deadline`");
    }
    context_->files->open(holding_mark(), FileSystem::Mode::append_private);
  }

  void take_seat(std::string partition) {
    stream_ = std::make_shared<Stream>(std::move(partition), options_.subscription, options_.context);
  }

  const SourceOptions options_;
  bool warns_of_order_;
  const Context* context_ = nullptr;
  std::shared_ptr<const Stream> stream_;
  std::shared_ptr<Membership> seats_;
  std::optional<Subscriber> subscriber_;
  std::string prefix_;
  Clock clock_;
  Duration leases_end_at_{};
};

}  // namespace

std::shared_ptr<Source> make_source(SourceOptions options, const Workshop& workshop) {
  return std::make_shared<PubSubSource>(std::move(options), workshop);
}

}  // namespace bycatch::gcp::pubsub
