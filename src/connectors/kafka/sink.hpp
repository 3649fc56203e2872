#pragma once

#include "connectors/kafka/producer.hpp"

namespace bycatch::kafka {

struct SinkOptions {
  Cluster cluster;
  std::string topic;
  std::string key_field{};  ///< Left empty, a message keeps the key that it came with.
  bool takes_letters = false;
};

/// Writes each record as a message, exactly once for readers of committed messages.
class KafkaSink final : public Sink, private Transaction {
 public:
  explicit KafkaSink(SinkOptions options) : options_(std::move(options)) {}

  std::string open(const Context& context, const std::optional<std::string>& state) override;
  std::unique_ptr<Rows> make_rows() const override;
  void write(Rows& rows, std::vector<Rejection>& rejections) override;
  void sync() override;
  void close() noexcept override;
  Transaction* transaction() override { return this; }
  Step sender() const override { return {.takes_tombstones = !options_.takes_letters}; }

 private:
  void begin(const EpochId& last) override { last_ = last; }
  void commit(const EpochId& epoch) override;
  bool was_committed(const EpochId& epoch) override;
  void fence(const EpochId& writer) override;

  SinkOptions options_;
  EpochId last_;
  std::size_t max_message_bytes_ = 0;
  std::size_t learned_limit_ = SIZE_MAX;  ///< From refusals, where the topic's settings cannot be read.
  bool needs_key_ = false;
  std::vector<Message> sendable_;
  std::unique_ptr<Producer> producer_;
};

}  // namespace bycatch::kafka
