#pragma once

#include "connectors/gcp/channel.hpp"

#include <google/pubsub/v1/pubsub.grpc.pb.h>

#include <condition_variable>
#include <deque>
#include <thread>
#include <unordered_map>

namespace bycatch::gcp::pubsub {

namespace proto = google::pubsub::v1;

inline constexpr const char* host = "pubsub.googleapis.com";

/// A streaming pull that holds each message, and extends its deadline, until it is acknowledged. Messages are numbered
/// from 0 as they arrive. It is built on the bare stub, because the lease renewal of google-cloud-cpp 3.3's own
/// subscriber can deadlock, and each of its acknowledgements is a call of its own.
///
/// Thread safety: one caller at a time.
class Subscriber {
 public:
  struct Options {
    std::string subscription;
    std::string emulator;
    Duration ack_deadline{};
    // What is held at once. 0 is no limit.
    std::int64_t max_messages = 0;
    std::int64_t max_bytes = 0;
    bool can_rewind = true;  ///< If not, a message's data is freed once it is handed out.
  };
  /// Returns whether it wants another.
  using Take = std::function<bool(const proto::ReceivedMessage&)>;

  explicit Subscriber(Options options);
  ~Subscriber() { std::ignore = finish(); }
  /// Sends the last acknowledgements, and gives all else back for delivery elsewhere. No other call may follow.
  Result<> finish();

  /// Hands out the next messages, after a short wait for `wanted` of them. Throws if none is left and the pull has
  /// failed; the next call then starts it again.
  void take(std::size_t wanted, const Take& take);
  std::uint64_t handed_out() const { return cursor_; }
  /// Of all messages before `end`.
  void acknowledge(std::uint64_t end);
  void give_back(std::uint64_t number);
  /// Hands out again all that is not acknowledged.
  void rewind();

  /// Whether no more will come until some are acknowledged.
  bool is_full() const;
  bool holds_any() const;
  bool has_ordering() const { return has_ordering_; }
  /// For how long the pull has been up with nothing received or acknowledged.
  Duration idle_time() const;

 private:
  using Steady = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;
  struct Held {
    proto::ReceivedMessage received;
    std::int64_t bytes = 0;
    Steady::time_point extend_at;
  };

  void pull(const std::stop_token& stop);
  grpc::Status pull_once(const std::stop_token& stop, bool& has_received);
  void hold(proto::ReceivedMessage& received, Steady::time_point now);
  bool holds_more_than(std::int64_t times_the_limit) const;
  void keep_leases(const std::stop_token& stop);
  /// Acknowledges, or with a deadline, moves that. Returns the ids to try again.
  std::vector<std::string> report(std::span<const std::string> ack_ids, std::optional<Duration> deadline);

  const Options options_;
  const Resource resource_;
  const std::shared_ptr<grpc::Channel> channel_;
  const std::unique_ptr<proto::Subscriber::Stub> stub_;
  const std::string client_id_;
  std::atomic<bool> has_ordering_ = false;
  std::uint64_t cursor_ = 0;

  mutable std::mutex mutex_;  ///< Guards all that follows.
  std::condition_variable arrived_;
  std::condition_variable_any acknowledged_;
  std::deque<Held> held_;
  std::unordered_map<std::string, Held*> held_by_id_;
  std::uint64_t first_ = 0;    ///< The number of the first that is held.
  std::uint64_t awaited_ = 0;  ///< `take` waits for the messages before this.
  std::int64_t held_bytes_ = 0;
  std::vector<std::string> to_acknowledge_;
  std::vector<std::string> to_give_back_;
  std::optional<Steady::time_point> idle_since_;
  std::optional<Error> error_;
  std::optional<Error> refusal_;  ///< Of an acknowledgement.

  std::jthread puller_;
  std::jthread lease_keeper_;
};

/// A message's id as a position: its digits or, where it is no number, a hash.
std::int64_t position_of(const proto::PubsubMessage& message);

}  // namespace bycatch::gcp::pubsub
