#include "connectors/kafka/sink.hpp"

#include "connectors/kafka/letters.hpp"
#include "core/text.hpp"
#include "json/number.hpp"
#include "json/parser.hpp"
#include "json/value_type.hpp"

#include <fmt/format.h>

#include <deque>

namespace bycatch::kafka {
namespace {

constexpr std::size_t usual_message_limit = 1'000'000;

class Messages final : public Rows {
 public:
  explicit Messages(const SinkOptions& options) : options_(options) {}

  Result<> add(void* value, const ValueType& type, bool may_move) override {
    return add_for({}, value, type, may_move);
  }

  Result<> add_for(const Record& record, void* value, const ValueType& type, bool /*may_move*/) override {
    const std::size_t start = values_.size();
    const Envelope* envelope = record.extras != nullptr ? record.extras->envelope.get() : nullptr;
    const std::string_view* own_key = nullptr;
    bool is_tombstone = false;
    if (*type.id != typeid(json::Value)) {
      is_tombstone = *type.id == typeid(Record);
      if (!is_tombstone) values_.append(type.encode(value));
    } else if (const auto& object = *static_cast<const json::Value*>(value); options_.takes_letters) {
      Original original = original_of(object, parser_, arena_);
      values_.append(original.value);
      envelope = &made_envelopes_.emplace_back(std::move(original.envelope));
      is_tombstone = original.is_tombstone;
    } else {
      if (!options_.key_field.empty()) {
        const json::Value* const key = object.is(json::Kind::object) ? object.find(options_.key_field) : nullptr;
        if (key == nullptr || key->is_absent())
          return invalid(fmt::format("{}: the key is missing", options_.key_field), "missing_key");
        own_key = std::construct_at(arena_.allocate<std::string_view>(), arena_.copy(parser_.text_of(*key, arena_)));
      }
      json::write(object, values_);
    }
    rows_.emplace_back(start, values_.size() - start, envelope, own_key, is_tombstone);
    return {};
  }

  void clear() override {
    rows_.clear();
    values_.clear();
    made_envelopes_.clear();
    arena_.reset();
  }

  std::size_t size() const { return rows_.size(); }
  Message operator[](std::size_t index) const {
    const Row& row = rows_[index];
    Message message;
    if (row.key != nullptr) message.key = *row.key;
    if (!row.is_tombstone) message.value = values_.view().substr(row.start, row.size);
    if (row.envelope == nullptr) return message;
    if (!message.key) message.key = row.envelope->key;
    message.headers = std::span(row.envelope->headers)
                          .first(row.envelope->headers.size() - (row.envelope->marks_tombstone() ? 1 : 0));
    return message;
  }

 private:
  struct Row {
    std::size_t start = 0;
    std::size_t size = 0;
    const Envelope* envelope = nullptr;  ///< Its chunk lasts until the rows are written.
    const std::string_view* key = nullptr;
    bool is_tombstone = false;
  };

  const SinkOptions& options_;
  std::vector<Row> rows_;
  Buffer values_;
  std::deque<Envelope> made_envelopes_;
  json::Parser parser_;
  Arena arena_;
};

}  // namespace

std::unique_ptr<Rows> KafkaSink::make_rows() const { return std::make_unique<Messages>(options_); }

std::string KafkaSink::open(const Context& /*context*/, const std::optional<std::string>& /*state*/) {
  Client admin(options_.cluster, {RD_KAFKA_PRODUCER});
  admin.partition_count(options_.topic);
  Properties settings = admin.settings_of(options_.topic);
  needs_key_ = settings["cleanup.policy"].contains("compact");
  max_message_bytes_ = json::to_int64(settings["max.message.bytes"]).value_or(usual_message_limit);
  if (const auto own = options_.cluster.properties.find("message.max.bytes");
      own != options_.cluster.properties.end()) {
    const std::size_t limit = json::to_int64(own->second).value_or(usual_message_limit);
    max_message_bytes_ = settings["max.message.bytes"].empty() ? limit : std::min(limit, max_message_bytes_);
  }
  max_message_bytes_ = std::min({max_message_bytes_, learned_limit_, 1'000'000'000UZ});
  producer_ = std::make_unique<Producer>(options_.cluster, options_.topic, last_, max_message_bytes_);
  // A new cluster has no coordinators until one is asked for, and this call, unlike a commit, waits for that.
  if (last_.number == 0) std::ignore = producer_->last_epoch();
  // From here on the group has an offset, so one that has expired is not taken for "never committed".
  producer_->commit(last_.number);
  return {};
}

// One message that the broker refuses fails the whole transaction, so those that it would refuse are never sent.
void KafkaSink::write(Rows& rows, std::vector<Rejection>& rejections) {
  const auto& messages = static_cast<const Messages&>(rows);
  sendable_.clear();
  for (std::size_t row = 0; row < messages.size(); ++row) {
    const Message& message = sendable_.emplace_back(messages[row]);
    if (message.size() > max_message_bytes_) {
      const std::string pattern = fmt::format("over the {} that the topic takes",
                                              count_text(static_cast<std::int64_t>(max_message_bytes_), "byte"));
      rejections.push_back({row,
                            {Category::poison, "too_large", fmt::format("{} bytes, {}", message.size(), pattern),
                             pattern, "too_large"}});
    } else if (needs_key_ && !message.key) {
      rejections.push_back({row, invalid("a compacted topic takes no message without a key", "missing_key").error()});
    } else {
      continue;
    }
    sendable_.pop_back();
  }
  producer_->send(sendable_);
}

void KafkaSink::sync() {
  const std::optional<std::size_t> refused = producer_->flush();
  if (!refused) return;
  // A batch of small messages may have been too large as a whole.
  learned_limit_ = std::min(max_message_bytes_ - 1, std::max(*refused, max_message_bytes_ / 2));
  fatal(setback_error,
        fmt::format("the topic `{}` takes less than {} bytes at a time", options_.topic, max_message_bytes_));
}

// An epoch with no messages needs no transaction: if it is in doubt, it can be done again.
void KafkaSink::commit(const EpochId& epoch) {
  if (producer_->has_open_transaction()) producer_->commit(epoch.number);
}

bool KafkaSink::was_committed(const EpochId& epoch) {
  const std::optional<std::int64_t> last =
      Producer(options_.cluster, options_.topic, epoch, usual_message_limit).last_epoch();
  if (!last) {
    fatal("undecided_epoch",
          fmt::format("the last run stopped in a commit to the topic `{}`, and Kafka no longer knows how that ended; "
                      "it forgets after `offsets.retention.minutes`. Was the sink another one then?",
                      options_.topic));
  }
  return *last >= epoch.number;
}

void KafkaSink::fence(const EpochId& writer) {
  Producer(options_.cluster, options_.topic, writer, usual_message_limit).abort();
}

void KafkaSink::close() noexcept {
  if (producer_ && producer_->is_stuck()) std::ignore = producer_.release();  // Its successor fences it.
  if (producer_) producer_->abort();
  producer_.reset();
}

}  // namespace bycatch::kafka
