#include "store/postgres/seats.hpp"

#include "core/sleep.hpp"
#include "json/number.hpp"
#include "store/postgres/database.hpp"

#include <atomic>
#include <set>
#include <thread>

namespace bycatch::postgres {
namespace {

class Seats final : public Membership {
 public:
  Seats(std::string pipeline_name, std::string queue, std::function<void(std::string)> take_seat)
      : pipeline_name_(std::move(pipeline_name)),
        prefix_(std::move(queue) + seat_mark),
        take_seat_(std::move(take_seat)) {}

  std::optional<Assignment> next_assignment(const Context& context) override {
    watcher_ = {};
    try {
      if (!database_) connect(context.store_url);
      choose_seats();
    } catch (...) {
      leave();
      throw;
    }
    Assignment assignment{.leads = held_.contains(0), .is_whole = false};
    for (const std::int64_t seat : held_) assignment.partitions.push_back(prefix_ + std::to_string(seat));
    take_seat_(assignment.partitions.front());
    has_changed_ = false;
    watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
    return assignment;
  }

  bool has_changed() const override { return has_changed_; }
  Health health() const override { return {}; }
  void leave() noexcept override {
    watcher_ = {};
    lose_seats();
  }

 private:
  void connect(const std::string& url) {
    database_.emplace(url, pipeline_name_).connection();
    // The locks ended with the session.
    database_->on_reconnect(refuse_lost_session);
  }

  void choose_seats() {
    adopt_seats();
    for (std::int64_t seat = 1; held_.empty(); ++seat) try_to_hold(seat);
    const std::set<std::int64_t> busy = seats_with_retries();
    std::erase_if(held_, [&, own = *held_.begin()](std::int64_t seat) {
      return seat != own && !busy.contains(seat) && call_on_lock("pg_advisory_unlock", seat);
    });
  }

  bool adopt_seats() {
    std::set<std::int64_t> wanted = seats_with_retries();
    wanted.insert(0);
    const std::size_t before = held_.size();
    for (const std::int64_t seat : wanted) try_to_hold(seat);
    return held_.size() > before;
  }

  std::set<std::int64_t> seats_with_retries() {
    std::set<std::int64_t> seats;
    // The first copy comes here before it has made the store.
    if (database_->integer("SELECT to_regclass('partitions') IS NOT NULL") != 1) return seats;
    for (sql::Query row = database_->query("SELECT name FROM partitions WHERE pending > 0"); row.next();) {
      const std::string_view name = row.view(0);
      if (name.starts_with(prefix_)) seats.insert(json::to_int64(name.substr(prefix_.size())).value_or(0));
    }
    return seats;
  }

  void try_to_hold(std::int64_t seat) {
    if (!held_.contains(seat) && call_on_lock("pg_try_advisory_lock", seat)) held_.insert(seat);
  }
  bool call_on_lock(const std::string& function, std::int64_t seat) {
    return database_->integer("SELECT " + function + "(hashtext(?), CAST(? AS int))", database_->schema(), seat) == 1;
  }

  void lose_seats() {
    database_.reset();
    held_.clear();
    has_changed_ = true;
  }

  void watch(const std::stop_token& stop) {
    try {
      while (!has_changed_ && sleep_unless_stopped(stop, std::chrono::seconds(1))) has_changed_ = adopt_seats();
    } catch (const Exception&) {
      lose_seats();
    }
  }

  const std::string pipeline_name_;
  const std::string prefix_;
  const std::function<void(std::string)> take_seat_;
  // The watcher's, while it runs.
  std::optional<Database> database_;
  std::set<std::int64_t> held_;
  std::atomic<bool> has_changed_ = true;
  std::jthread watcher_;
};

}  // namespace

std::shared_ptr<Membership> make_seats(const std::string& pipeline_name, std::string queue,
                                       std::function<void(std::string)> take_seat) {
  return std::make_shared<Seats>(pipeline_name, std::move(queue), std::move(take_seat));
}

}  // namespace bycatch::postgres
