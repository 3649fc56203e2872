#pragma once

#include "connectors/kafka/client.hpp"

#include <bycatch/membership.hpp>

#include <condition_variable>
#include <set>
#include <thread>

namespace bycatch::kafka {

/// This copy's seat in a consumer group. It fetches nothing and polls on a thread of its own, so no pause, backoff or
/// slow step can cost it that seat. Thread-safe.
class Member {
 public:
  /// A worker that is restarted after a crash takes its `seat` back at once, with no wait for the old session's end.
  Member(const Cluster& cluster, const std::string& group, const std::string& seat, std::vector<std::string> topics);
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;
  ~Member();

  /// As in `Membership`. The set is that of the assignment.
  std::optional<Assignment> next_assignment(std::set<Place>& places);
  bool has_changed() const;
  /// A broker that restarts can forget who last took the seat, and fence its owner. Only a new member gets it back.
  bool was_fenced() const { return was_fenced_; }
  Membership::Health health() const;

  /// The group's own offsets, where it has any.
  Offsets committed(const std::set<Place>& places);
  /// All before these is done with. They go to the group within a second, for the tools that show lag.
  void note_done(const Offsets& offsets);

 private:
  static void on_rebalance(rd_kafka_t* handle, rd_kafka_resp_err_t kind, rd_kafka_topic_partition_list_t* list,
                           void* opaque);
  void take(rd_kafka_topic_partition_list_t* list);
  void give_up(rd_kafka_topic_partition_list_t* list);
  Owned<rd_kafka_message_t> poll(int limit_ms);
  void keep_polling(const std::stop_token& stop);
  void keep_measuring(const std::stop_token& stop);
  void commit_done(bool waits);

  const std::vector<std::string> topics_;
  const bool keeps_seat_;  ///< The user has named it, so it outlasts the run.
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::set<Place> places_;
  bool is_settled_ = false;   ///< The group has said what `places_` are.
  bool has_changed_ = false;  ///< Since they were last handed out.
  bool is_in_use_ = false;    ///< A run is working on them.
  std::atomic<bool> was_fenced_ = false;
  std::exception_ptr failure_;
  Offsets done_;
  Offsets uncommitted_;
  Offsets ends_;
  std::string trouble_;
  int partition_count_ = 0;

  Client client_;
  std::jthread poller_;
  std::jthread measurer_;
};

}  // namespace bycatch::kafka
