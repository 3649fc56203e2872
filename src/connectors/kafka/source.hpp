#pragma once

#include "connectors/kafka/fetcher.hpp"

namespace bycatch::kafka {

struct SourceOptions {
  Cluster cluster;
  std::vector<std::string> topics;
  std::string group;
  std::string context{};       ///< Of each partition's stream.
  bool starts_at_end = false;  ///< Where neither the store nor the group has a position.
  bool skips_gaps = false;
  bool stops_at_end = false;
};

/// Reads the partitions that its consumer group assigns to this copy. The store's positions count; the group's follow
/// them. With no assignment, as in `bycatch try`, it reads all that is there, and joins no group.
class KafkaSource final : public Source, private Membership {
 public:
  explicit KafkaSource(SourceOptions options);

  void open(const Context& context, const Checkpoints& checkpoints) override;
  Status read(Chunk& chunk) override;
  void acknowledge(const Checkpoints& checkpoints) override;
  bool is_endless() const override { return !options_.stops_at_end; }
  Membership* membership() override { return this; }

 private:
  struct Partition {
    Place place;
    std::shared_ptr<const Stream> stream;
    std::int64_t next = 0;
    std::int64_t end = 0;  ///< When it was opened.
    bool is_announced = false;
  };

  std::optional<Assignment> next_assignment(const Context& context) override;
  bool has_changed() const override { return member_ && member_->has_changed(); }
  Health health() const override { return member_ ? member_->health() : Health(); }
  void leave() noexcept override;
  void forget_positions() override;

  std::int64_t checked_start(const Place& place, std::int64_t wanted, std::int64_t first, std::int64_t end) const;
  Partition* partition_of(const rd_kafka_message_t& message);
  void add(const rd_kafka_message_t& message, Chunk& chunk) const;
  [[noreturn]] void refuse(const rd_kafka_message_t& message);
  Status status_when_idle() const;

  SourceOptions options_;
  std::string seat_;
  const Context* context_ = nullptr;
  std::unique_ptr<Member> member_;
  std::set<Place> places_;
  std::unique_ptr<Fetcher> fetcher_;
  std::map<Place, Partition> partitions_;
  std::pair<const rd_kafka_topic_t*, Partition*> last_{};
};

}  // namespace bycatch::kafka
