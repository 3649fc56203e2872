#pragma once

#include "connectors/http/latencies.hpp"
#include "connectors/http/parking.hpp"
#include "connectors/http/token.hpp"

#include <atomic>
#include <condition_variable>
#include <thread>

namespace bycatch::http {

/// Sends the calls of all of a step's workers, first come first served, within its `concurrency` and `rate`. It has a
/// thread of its own. Thread-safe.
class Client {
 public:
  /// Where one worker's calls come back. It must have none under way when it is destroyed.
  class Mailbox {
    friend Client;
    std::condition_variable changed_;
    std::vector<std::shared_ptr<Call>> finished_;
    std::size_t under_way_ = 0;
    bool is_urgent_ = false;
    bool can_defer_ = true;
  };
  struct Mail {
    std::vector<std::shared_ptr<Call>> finished;  ///< In the order of their arrival.
    std::vector<Item*> left_running;              ///< To be deferred, while their calls go on.
    bool is_last = false;
  };

  explicit Client(std::shared_ptr<const Service> service);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  /// Breaks off the requests that are under way.
  ~Client();

  void submit(std::vector<std::shared_ptr<Call>>& calls, Mailbox& mailbox, Batch::Patience patience);
  /// Gives up what the patience does not allow for, and then waits a little for news.
  Mail collect(Mailbox& mailbox, Batch::Patience patience);
  /// Leaves the mailbox with nothing under way.
  void abandon(Mailbox& mailbox);

  /// Of a record that was left running.
  bool is_under_way(const std::string& key) const;
  std::optional<Answer> claim(const std::string& key);

 private:
  /// A call on its way.
  struct Ticket {
    std::shared_ptr<Call> call;
    Mailbox* mailbox = nullptr;  ///< Null once no worker waits for it.
    Instant sent_at{};
    unsigned token_number = 0;
    bool has_met_401 = false;
    bool is_last_request = false;
  };

  // On the client's own thread. All but the first two are called with the lock.
  void run();
  Answer answer_of(Reply& reply) const;
  Instant fill_slots(std::vector<std::size_t>& filled);
  void take_reply(std::size_t slot, Reply& reply, Instant now);
  void take_token(const Reply& reply, Instant now);
  void note_failure(const Error& error, bool is_new_record, Instant now);
  void stop_sending(const Error& cause, Instant now);

  // With the lock.
  void finish(Ticket& ticket, Instant now);
  void withdraw(Mailbox& mailbox, Instant now);
  void leave_running(Mailbox& mailbox, Instant sent_before, std::vector<Item*>& items);

  const std::shared_ptr<const Service> service_;
  Multiplexer multiplexer_;
  Token token_;
  std::atomic<bool> has_parked_ = false;

  mutable std::mutex mutex_;  ///< Guards all that follows.
  std::deque<Ticket> queue_;
  std::vector<Ticket> slots_;
  std::vector<std::size_t> free_slots_;
  Parking parking_;
  Latencies latencies_;
  Instant next_start_{};
  int failures_in_a_row_ = 0;
  bool is_fetching_token_ = false;
  bool is_closing_ = false;
  std::exception_ptr breakdown_;

  std::thread thread_;
};

}  // namespace bycatch::http
