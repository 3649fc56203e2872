#include "connectors/kafka/member.hpp"

#include "core/sleep.hpp"

#include <algorithm>

namespace bycatch::kafka {
namespace {

using namespace std::chrono_literals;

/// After this, the group gets its partitions back even though the run still holds them. The store then shuts that run
/// out.
constexpr Duration handover_limit = 30s;
constexpr int quick_limit_ms = 1000;

}  // namespace

Member::Member(const Cluster& cluster, const std::string& group, const std::string& seat,
               std::vector<std::string> topics)
    : topics_(std::move(topics)),
      keeps_seat_(cluster.properties.contains("group.instance.id")),
      client_(cluster, {.type = RD_KAFKA_CONSUMER,
                        .defaults = {{"session.timeout.ms", "20000"},
                                     {"heartbeat.interval.ms", "1000"},
                                     {"group.instance.id", seat},
                                     // How soon an added partition is seen.
                                     {"topic.metadata.refresh.interval.ms", "5000"}},
                        .fixed = {{"group.id", group},
                                  {"enable.auto.commit", "false"},
                                  {"enable.auto.offset.store", "false"},
                                  {"partition.assignment.strategy", "cooperative-sticky"}},
                        .prepare = [](rd_kafka_conf_t* conf) { KAFKA(conf_set_rebalance_cb)(conf, on_rebalance); },
                        .owner = this}) {
  KAFKA(poll_set_consumer)(client_.get());
  Partitions subscription;
  for (const std::string& topic : topics_) subscription.add(topic, RD_KAFKA_PARTITION_UA);
  client_.check(KAFKA(subscribe)(client_.get(), subscription.get()), "subscribe");
  poller_ = std::jthread([this](const std::stop_token& stop) { keep_polling(stop); });
  measurer_ = std::jthread([this](const std::stop_token& stop) { keep_measuring(stop); });
}

Member::~Member() {
  std::unique_lock lock(mutex_);
  is_in_use_ = false;
  const bool is_reachable = trouble_.empty() && !failure_ && !was_fenced_;
  changed_.notify_all();
  lock.unlock();
  measurer_ = {};
  poller_ = {};
  if (!is_reachable) return;
  commit_done(true);
  // Leaving spares the others the wait for this session to time out. Closing alone would keep a named seat.
  if (!keeps_seat_) {
    KAFKA(unsubscribe)(client_.get());
    for (int polls = 0, calm = 0; calm < 2 && polls < 200; ++polls, calm += places_.empty() ? 1 : 0) poll(10);
  }
  const Owned<rd_kafka_queue_t> queue(KAFKA(queue_get_consumer)(client_.get()), KAFKA(queue_destroy));
  const Owned<rd_kafka_error_t> error(KAFKA(consumer_close_queue)(client_.get(), queue.get()), KAFKA(error_destroy));
  for (int polls = 0; !error && KAFKA(consumer_closed)(client_.get()) == 0 && polls < 200; ++polls) poll(10);
}

Owned<rd_kafka_message_t> Member::poll(int limit_ms) {
  return {KAFKA(consumer_poll)(client_.get(), limit_ms), KAFKA(message_destroy)};
}

void Member::on_rebalance(rd_kafka_t* /*handle*/, rd_kafka_resp_err_t kind, rd_kafka_topic_partition_list_t* list,
                          void* opaque) {
  auto& member = Client::owner_of<Member>(opaque);
  kind == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS ? member.take(list) : member.give_up(list);
}

void Member::take(rd_kafka_topic_partition_list_t* list) {
  const std::span items(list->elems, list->cnt);
  for (rd_kafka_topic_partition_t& item : items) item.offset = RD_KAFKA_OFFSET_END;
  KAFKA(pause_partitions)(client_.get(), list);
  const Owned<rd_kafka_error_t> error(KAFKA(incremental_assign)(client_.get(), list), KAFKA(error_destroy));
  KAFKA(pause_partitions)(client_.get(), list);
  const std::scoped_lock lock(mutex_);
  for (const rd_kafka_topic_partition_t& item : items) places_.emplace(item.topic, item.partition);
  has_changed_ |= !items.empty();
  is_settled_ = true;
  changed_.notify_all();
}

void Member::give_up(rd_kafka_topic_partition_list_t* list) {
  const bool is_lost = KAFKA(assignment_lost)(client_.get()) != 0;
  std::unique_lock lock(mutex_);
  has_changed_ = true;
  is_settled_ = false;
  changed_.wait_for(lock, handover_limit, [&] { return !is_in_use_; });
  lock.unlock();
  if (!is_lost) commit_done(true);
  lock.lock();
  for (const rd_kafka_topic_partition_t& item : std::span(list->elems, list->cnt)) {
    const Place place(item.topic, item.partition);
    places_.erase(place);
    for (Offsets* offsets : {&done_, &uncommitted_, &ends_}) offsets->erase(place);
  }
  // What is left goes on while the group finishes its rebalance.
  is_settled_ = !places_.empty();
  changed_.notify_all();
  lock.unlock();
  Owned<rd_kafka_error_t>(KAFKA(incremental_unassign)(client_.get(), list), KAFKA(error_destroy));
}

void Member::keep_polling(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    try {
      const Owned<rd_kafka_message_t> message = poll(50);
      if (!keeps_seat_ && KAFKA(fatal_error)(client_.get(), nullptr, 0) == RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID) {
        was_fenced_ = true;
        return;
      }
      client_.check_welcome();
      if (message && message->err == RD_KAFKA_RESP_ERR__FATAL)
        fatal("kafka", std::string("Kafka: ") + KAFKA(message_errstr)(message.get()));
      if (message) client_.check(message->err, "stay in the group");
    } catch (const Exception& exception) {
      if (exception.error().type == setback_error) continue;
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  }
}

/// On a thread of its own, since its requests block for as long as the brokers are away.
void Member::keep_measuring(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  for (bool was_answered = false; !stop.stop_requested();) {
    Partitions ends;
    for (const auto& [topic, partition] : places_) ends.add(topic, partition, RD_KAFKA_OFFSET_END);
    lock.unlock();
    int count = 0;
    std::string trouble;
    try {
      for (const std::string& topic : topics_) count += client_.partition_count(topic, quick_limit_ms);
      if (!ends.items().empty())
        client_.check(KAFKA(offsets_for_times)(client_.get(), ends.get(), quick_limit_ms), "measure the lag");
      commit_done(false);
    } catch (const Exception& exception) {
      trouble = exception.what();
      // A broker that is starting may not know its topics yet.
      const bool may_pass =
          exception.error().type == setback_error || (was_answered && exception.error().type == "no_topic");
      const std::scoped_lock failing(mutex_);
      if (!may_pass && !failure_) failure_ = std::current_exception();
    }
    lock.lock();
    was_answered |= trouble.empty();
    trouble_ = trouble;
    if (trouble.empty()) partition_count_ = count;
    for (const rd_kafka_topic_partition_t& end : ends.items()) {
      if (end.offset >= 0) ends_[{end.topic, end.partition}] = end.offset;
    }
    changed_.notify_all();
    sleep_unless_stopped(stop, 1s, lock);
  }
}

void Member::commit_done(bool waits) {
  std::unique_lock lock(mutex_);
  const Partitions list(std::exchange(uncommitted_, {}));
  lock.unlock();
  if (list.items().empty()) return;
  // The store has the positions that count, so a commit that fails costs nothing.
  const Owned<rd_kafka_queue_t> queue(KAFKA(queue_new)(client_.get()), KAFKA(queue_destroy));
  KAFKA(commit_queue)(client_.get(), list.get(), queue.get(), nullptr, nullptr);
  if (waits) Owned<rd_kafka_event_t>(KAFKA(queue_poll)(queue.get(), 2 * quick_limit_ms), KAFKA(event_destroy));
}

std::optional<Assignment> Member::next_assignment(std::set<Place>& places) {
  std::unique_lock lock(mutex_);
  is_in_use_ = false;
  changed_.notify_all();
  const bool is_ready = changed_.wait_for(lock, 100ms, [&] { return is_settled_ && partition_count_ > 0; });
  if (was_fenced_) return std::nullopt;
  if (failure_) std::rethrow_exception(failure_);
  if (!is_ready) return std::nullopt;
  is_in_use_ = true;
  has_changed_ = false;
  places = places_;
  Assignment assignment{.leads = places.contains({topics_.front(), 0}),
                        .is_whole = std::ssize(places) >= partition_count_};
  for (const auto& [topic, partition] : places) assignment.partitions.push_back(name_of(topic, partition));
  return assignment;
}

bool Member::has_changed() const {
  const std::scoped_lock lock(mutex_);
  return has_changed_ || failure_ || was_fenced_;
}

Membership::Health Member::health() const {
  const std::scoped_lock lock(mutex_);
  Membership::Health health{.trouble = trouble_};
  for (const auto& [place, done] : done_) {
    if (const auto end = ends_.find(place); end != ends_.end())
      health.lag += std::max<std::int64_t>(0, end->second - done);
  }
  return health;
}

Offsets Member::committed(const std::set<Place>& places) {
  Partitions list;
  for (const auto& [topic, partition] : places) list.add(topic, partition);
  if (!places.empty())
    client_.check(KAFKA(committed)(client_.get(), list.get(), answer_limit_ms), "read the group's offsets");
  Offsets offsets;
  for (const rd_kafka_topic_partition_t& item : list.items()) {
    client_.check(item.err, "read the group's offsets");
    if (item.offset >= 0) offsets[{item.topic, item.partition}] = item.offset;
  }
  return offsets;
}

void Member::note_done(const Offsets& offsets) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [place, offset] : offsets) {
    if (places_.contains(place)) done_[place] = uncommitted_[place] = offset;
  }
}

}  // namespace bycatch::kafka
