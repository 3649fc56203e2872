#include "connectors/gcp/pubsub/attributes.hpp"
#include "connectors/gcp/pubsub/letters.hpp"
#include "connectors/gcp/pubsub/parts.hpp"
#include "connectors/gcp/pubsub/subscriber.hpp"
#include "connectors/gcp/sender.hpp"
#include "json/writer.hpp"
#include "steps/sending_sink.hpp"

#include <fmt/format.h>

namespace bycatch::gcp::pubsub {
namespace {

/// A request may have 10 MB, of which this leaves some for its own fields.
constexpr std::size_t max_publish_bytes = 9'999'000;
constexpr const char* key_attribute = "bycatch_idempotency_key";

struct Topic {
  SinkOptions options;
  Resource resource{"the topic " + options.topic, "roles/pubsub.publisher"};
  std::unique_ptr<proto::Publisher::Stub> stub{};  ///< While the sink is open.
};

class Publisher final : public Courier {
 public:
  explicit Publisher(std::shared_ptr<const Topic> topic) : topic_(std::move(topic)), options_(topic_->options) {}

  // A request holds only one ordering key, so there are many small ones.
  Capacity capacity() const override { return {1000, max_publish_bytes, options_.key_field.empty() ? 2UZ : 32UZ}; }

  Result<Parcel> pack(const json::Value& record, Batch& batch, const Item& item) override {
    Result<proto::PubsubMessage> message =
        options_.takes_letters ? message_of(record, parser_, batch.arena()) : message_for(record, batch, item);
    if (!message) return std::unexpected(std::move(message.error()));
    if (message->ByteSizeLong() > max_publish_bytes)
      return std::unexpected(
          Error{Category::poison, "too_large", "a Pub/Sub message can have at most 10 MB", {}, "too_large"});
    return Parcel{message->SerializeAsString(), message->ordering_key()};
  }

  std::optional<Refusal> send(std::span<const Parcel* const> parcels, const std::stop_token& stop) override {
    proto::PublishRequest request;
    request.set_topic(options_.topic);
    // They are serialized already.
    google::protobuf::UnknownFieldSet& fields = *request.GetReflection()->MutableUnknownFields(&request);
    for (const Parcel* const parcel : parcels)
      fields.AddLengthDelimited(request.kMessagesFieldNumber, std::string_view(parcel->bytes));
    const auto context = call_context("topic=" + options_.topic, std::chrono::seconds(60));
    const std::stop_callback cancel(stop, [&] { context->TryCancel(); });
    proto::PublishResponse response;
    const grpc::Status status = topic_->stub->Publish(context.get(), request, &response);
    return status.ok() ? std::nullopt : std::optional(Refusal{write_error(status, topic_->resource)});
  }

 private:
  Result<proto::PubsubMessage> message_for(const json::Value& record, Batch& batch, const Item& item) {
    proto::PubsubMessage message;
    message.set_data(json::to_string(record));
    (*message.mutable_attributes())[key_attribute] = batch.key_of(item);
    const RecordExtras* const extras = batch.record_of(item).extras;
    if (options_.keeps_attributes && extras != nullptr && extras->envelope) {
      std::vector<Header> headers = extras->envelope->headers;
      std::erase_if(headers, [](const Header& header) { return header.name == key_attribute; });
      if (const auto why = add_attributes(headers, message))
        return unfit("bad_attribute", fmt::format("{}; `attributes: drop` on the sink leaves them out", *why));
    }
    if (options_.key_field.empty()) return message;
    const json::Value* const key = record.is(json::Kind::object) ? record.find(options_.key_field) : nullptr;
    if (key == nullptr || key->is_absent()) return unfit("missing_key", options_.key_field + ": the key is missing");
    message.set_ordering_key(std::string(parser_.text_of(*key, batch.arena())));
    if (message.ordering_key().size() > max_attribute_bytes)
      return unfit("too_long", options_.key_field + ": an ordering key can have at most 1,024 bytes");
    return message;
  }

  const std::shared_ptr<const Topic> topic_;
  const SinkOptions& options_;
  json::Parser parser_;
};

class PubSubSink final : public steps::SendingSink {
 public:
  explicit PubSubSink(std::shared_ptr<Topic> topic)
      : SendingSink(sending_step([topic] { return std::make_unique<Publisher>(topic); })), topic_(std::move(topic)) {}

  std::string open(const Context& /*context*/, const std::optional<std::string>& /*state*/) override {
    topic_->stub = proto::Publisher::NewStub(open_channel(host, topic_->options.emulator));
    proto::GetTopicRequest request;
    request.set_topic(topic_->options.topic);
    proto::Topic found;
    const grpc::Status status = topic_->stub->GetTopic(
        call_context("topic=" + request.topic(), std::chrono::seconds(10)).get(), request, &found);
    // The publisher's role does not include looking at the topic. Then the first message tells.
    if (!status.ok() && status.error_code() != grpc::PERMISSION_DENIED)
      throw Exception(error_of(status, topic_->resource));
    return {};
  }
  void close() noexcept override { topic_->stub.reset(); }

 private:
  std::shared_ptr<Topic> topic_;
};

}  // namespace

std::shared_ptr<Sink> make_sink(SinkOptions options) {
  return std::make_shared<PubSubSink>(std::make_shared<Topic>(std::move(options)));
}

}  // namespace bycatch::gcp::pubsub
