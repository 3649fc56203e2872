#pragma once

#include "connectors/kafka/fetcher.hpp"
#include "connectors/kafka/position.hpp"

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
    Position at;
    std::int64_t end = 0;  ///< When it was opened.
    bool is_announced = false;
    bool is_verified = false;  ///< Nothing more can show that it was made anew.
  };

  std::optional<Assignment> next_assignment(const Context& context) override;
  bool has_changed() const override { return member_ && member_->has_changed(); }
  Health health() const override { return member_ ? member_->health() : Health(); }
  void leave() noexcept override;
  bool keeps_positions() const override { return true; }
  void forget_positions() override;

  int first_partitions_of(const std::string& topic, const Checkpoints& checkpoints) const;
  void report_gap(const std::string& gap) const;
  void verify(Partition& partition, const rd_kafka_message_t& first);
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
  Checkpoints made_anew_;  ///< Those that no longer hold.
  std::pair<const rd_kafka_topic_t*, Partition*> last_{};
};

}  // namespace bycatch::kafka
