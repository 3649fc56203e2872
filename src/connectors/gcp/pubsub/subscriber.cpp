#include "connectors/gcp/pubsub/subscriber.hpp"

#include "core/hash.hpp"
#include "core/random_id.hpp"
#include "json/number.hpp"

#include <google/rpc/error_details.pb.h>

namespace bycatch::gcp::pubsub {
namespace {

using namespace std::chrono_literals;

/// Long enough to gather a chunk from a trickle.
constexpr Duration linger = 50ms;
/// Well before the shortest deadline that a subscription can have, and after most messages are acknowledged.
constexpr Duration first_extension = 3s;
constexpr Duration report_timeout = 5s;
/// A request may have 512 KB.
constexpr std::size_t max_report_bytes = 400'000;
constexpr std::size_t max_report_ids = 2500;
constexpr int failures_to_give_up = 3;

std::int32_t whole_seconds(Duration duration) { return static_cast<std::int32_t>(duration / 1s); }

}  // namespace

Subscriber::Subscriber(Options options)
    : options_(std::move(options)),
      resource_{"the subscription " + options_.subscription, "roles/pubsub.subscriber"},
      channel_(open_channel(host, options_.emulator)),
      stub_(proto::Subscriber::NewStub(channel_)),
      client_id_(random_id()),
      lease_keeper_([this](const std::stop_token& stop) { keep_leases(stop); }) {}

Result<> Subscriber::finish() {
  puller_ = {};
  lease_keeper_ = {};
  for (int tries = 0; tries < 2; ++tries) to_acknowledge_ = report(to_acknowledge_, std::nullopt);
  for (const Held& held : std::exchange(held_, {})) {
    if (!held.received.ack_id().empty()) to_give_back_.push_back(held.received.ack_id());
  }
  const std::vector<std::string> unwanted = std::exchange(to_give_back_, {});
  if (std::exchange(to_acknowledge_, {}).empty() && !refusal_) {
    report(unwanted, 0s);
    return {};
  }
  Error error =
      std::exchange(refusal_, {}).value_or(Error{Category::fatal, "outage", "cannot reach " + resource_.name});
  error.message = "some stored messages were not acknowledged, and will come again: " + error.message;
  return std::unexpected(std::move(error));
}

void Subscriber::take(std::size_t wanted, const Take& take) {
  // Not before, since each delivery counts towards the subscription's own dead letter policy.
  if (!puller_.joinable()) puller_ = std::jthread([this](const std::stop_token& stop) { pull(stop); });
  Lock lock(mutex_);
  awaited_ = cursor_ + wanted;
  arrived_.wait_for(lock, linger, [&] { return first_ + held_.size() >= awaited_ || holds_more_than(1); });
  if (error_ && cursor_ == first_ + held_.size()) {
    Error error = std::exchange(error_, {}).value();
    lock.unlock();
    puller_ = {};
    throw Exception(std::move(error));
  }
  for (bool wants_more = true; wants_more && cursor_ < first_ + held_.size();) {
    proto::ReceivedMessage& received = held_[cursor_++ - first_].received;
    wants_more = take(received);
    if (options_.can_rewind) continue;
    proto::PubsubMessage spent;
    spent.set_message_id(received.message().message_id());
    received.mutable_message()->Swap(&spent);
  }
}

void Subscriber::acknowledge(std::uint64_t end) {
  const Lock lock(mutex_);
  for (; first_ < end; ++first_, held_.pop_front()) {
    Held& held = held_.front();
    held_by_id_.erase(held.received.message().message_id());
    held_bytes_ -= held.bytes;
    if (!held.received.ack_id().empty()) to_acknowledge_.push_back(std::move(*held.received.mutable_ack_id()));
    if (idle_since_) idle_since_ = Steady::now();
  }
  acknowledged_.notify_all();
}

void Subscriber::give_back(std::uint64_t number) {
  const Lock lock(mutex_);
  to_give_back_.push_back(std::exchange(*held_.at(number - first_).received.mutable_ack_id(), {}));
}

void Subscriber::rewind() {
  const Lock lock(mutex_);
  cursor_ = first_;
}

bool Subscriber::holds_more_than(std::int64_t times_the_limit) const {
  return (options_.max_messages > 0 && std::ssize(held_) >= times_the_limit * options_.max_messages) ||
         (options_.max_bytes > 0 && held_bytes_ >= times_the_limit * options_.max_bytes);
}

bool Subscriber::is_full() const {
  const Lock lock(mutex_);
  return holds_more_than(1) && cursor_ == first_ + held_.size();
}

bool Subscriber::holds_any() const {
  const Lock lock(mutex_);
  return !held_.empty();
}

Duration Subscriber::idle_time() const {
  const Lock lock(mutex_);
  const bool is_idle = idle_since_ && cursor_ == first_ + held_.size();
  return is_idle ? std::chrono::floor<Duration>(Steady::now() - *idle_since_) : Duration();
}

/// The service ends healthy streams now and then, so only failures that follow closely on each other count.
void Subscriber::pull(const std::stop_token& stop) {
  for (int failures = 0;;) {
    const Steady::time_point start = Steady::now();
    bool has_received = false;
    grpc::Status status = pull_once(stop, has_received);
    if (stop.stop_requested()) return;
    if (status.ok()) status = {grpc::UNAVAILABLE, "the stream was closed"};
    const bool was_healthy =
        has_received || (Steady::now() - start > 5s && channel_->GetState(false) == GRPC_CHANNEL_READY);
    failures = was_healthy ? 0 : failures + 1;
    Lock lock(mutex_);
    idle_since_.reset();
    if (!may_pass(status) || failures == failures_to_give_up) {
      error_ = error_of(status, resource_);
      return;
    }
    acknowledged_.wait_for(lock, stop, 10ms + failures * 200ms, [] { return false; });
  }
}

grpc::Status Subscriber::pull_once(const std::stop_token& stop, bool& has_received) {
  const auto context = call_context("subscription=" + options_.subscription, std::nullopt);
  const std::stop_callback cancel(stop, [&] { context->TryCancel(); });
  const auto stream = stub_->StreamingPull(context.get());
  proto::StreamingPullRequest request;
  request.set_subscription(options_.subscription);
  request.set_client_id(client_id_);
  request.set_stream_ack_deadline_seconds(whole_seconds(options_.ack_deadline));
  request.set_max_outstanding_messages(options_.max_messages);
  request.set_max_outstanding_bytes(options_.max_bytes);
  if (stream->Write(request)) {
    const Lock lock(mutex_);
    idle_since_ = Steady::now();
  }
  for (proto::StreamingPullResponse response; stream->Read(&response);) {
    has_received = true;
    has_ordering_ = response.subscription_properties().message_ordering_enabled();
    const Steady::time_point now = Steady::now();
    Lock lock(mutex_);
    const std::uint64_t before = first_ + held_.size();
    for (proto::ReceivedMessage& received : *response.mutable_received_messages()) hold(received, now);
    if (before < awaited_ && first_ + held_.size() >= awaited_) arrived_.notify_one();
    // The service keeps to the limits itself, but counts them for each stream apart. What waits unread has no lease.
    acknowledged_.wait(lock, stop, [&] { return !holds_more_than(2); });
  }
  return stream->Finish();
}

void Subscriber::hold(proto::ReceivedMessage& received, Steady::time_point now) {
  const auto [entry, is_new] = held_by_id_.try_emplace(received.message().message_id());
  if (is_new) {
    const auto bytes = static_cast<std::int64_t>(received.message().ByteSizeLong());
    entry->second = &held_.emplace_back(std::move(received), bytes);
    held_bytes_ += bytes;
    idle_since_ = now;
  } else {
    // Only the newest id acknowledges it.
    entry->second->received.set_ack_id(received.ack_id());
  }
  entry->second->extend_at = now + first_extension;
}

void Subscriber::keep_leases(const std::stop_token& stop) {
  Lock lock(mutex_);
  std::vector<std::string> unreported;
  while (acknowledged_.wait_for(lock, stop, 500ms, [&] { return !to_acknowledge_.empty(); }), !stop.stop_requested()) {
    unreported.append_range(std::exchange(to_acknowledge_, {}));
    const Steady::time_point now = Steady::now();
    std::vector<std::string> due;
    for (Held& held : held_) {
      if (held.extend_at > now || held.received.ack_id().empty()) continue;
      due.push_back(held.received.ack_id());
      held.extend_at = now + options_.ack_deadline / 4;
    }
    lock.unlock();
    // One that fails has two more turns before the deadline.
    report(due, options_.ack_deadline);
    unreported = report(unreported, std::nullopt);
    lock.lock();
  }
  to_acknowledge_.append_range(unreported);
}

std::vector<std::string> Subscriber::report(std::span<const std::string> ack_ids, std::optional<Duration> deadline) {
  std::vector<std::string> again;
  while (!ack_ids.empty()) {
    std::size_t count = 0;
    for (std::size_t bytes = 0; count < std::min(ack_ids.size(), max_report_ids) && bytes < max_report_bytes; ++count)
      bytes += ack_ids[count].size();
    const auto call = [&]<class Request>(Request request, auto method) {
      request.set_subscription(options_.subscription);
      request.mutable_ack_ids()->Add(ack_ids.begin(), ack_ids.begin() + static_cast<std::ptrdiff_t>(count));
      google::protobuf::Empty reply;
      return (*stub_.*method)(call_context("subscription=" + options_.subscription, report_timeout).get(), request,
                              &reply);
    };
    proto::ModifyAckDeadlineRequest extension;
    extension.set_ack_deadline_seconds(whole_seconds(deadline.value_or(0s)));
    const grpc::Status status = deadline ? call(extension, &proto::Subscriber::Stub::ModifyAckDeadline)
                                         : call(proto::AcknowledgeRequest(), &proto::Subscriber::Stub::Acknowledge);
    // With exactly-once delivery, ids fail one by one. One that has expired means a redelivery, which is harmless.
    if (const auto verdicts = detail_of<google::rpc::ErrorInfo>(status); verdicts && !may_pass(status)) {
      for (const auto& [id, verdict] : verdicts->metadata()) {
        if (verdict.starts_with("TRANSIENT_")) again.push_back(id);
      }
    }
    if (may_pass(status)) {
      again.append_range(ack_ids);
      break;
    }
    if (!status.ok() && status.error_code() != grpc::INVALID_ARGUMENT) {
      const Lock lock(mutex_);
      error_ = error_of(status, resource_);
      if (!deadline) refusal_ = error_;
    }
    ack_ids = ack_ids.subspan(count);
  }
  return again;
}

std::int64_t position_of(const proto::PubsubMessage& message) {
  const std::optional<std::int64_t> number = json::to_int64(message.message_id());
  return number ? *number : static_cast<std::int64_t>(hash_of(message.message_id()) >> 11U);
}

}  // namespace bycatch::gcp::pubsub
