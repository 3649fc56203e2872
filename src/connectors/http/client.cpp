#include "connectors/http/client.hpp"

#include "core/backoff.hpp"
#include "core/breaker.hpp"
#include "core/text.hpp"
#include "io/sigpipe_shield.hpp"

#include <fmt/format.h>

namespace bycatch::http {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;
using Patience = Batch::Patience;

constexpr Duration longest_poll = 40ms;
/// Long enough for every worker to poll, and so to hear that the breaker has opened.
constexpr Duration breaker_delay = longest_poll + 10ms;
/// The thread wakes up to a millisecond or two late. That much is made up for, or a high `rate` would not be reached.
constexpr Duration rate_slack = 2ms;
constexpr std::size_t token_slot = 0;

}  // namespace

Client::Client(std::shared_ptr<const Service> service)
    : service_(std::move(service)),
      multiplexer_(service_->transport, service_->concurrency + 1),
      slots_(service_->concurrency + 1) {
  for (std::size_t slot = service_->concurrency; slot > token_slot; --slot) free_slots_.push_back(slot);
  thread_ = std::thread([this] {
    try {
      run();
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      breakdown_ = std::current_exception();
    }
  });
}

Client::~Client() {
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  multiplexer_.wake();
  thread_.join();
}

// The workers' side

void Client::submit(std::vector<std::shared_ptr<Call>>& calls, Mailbox& mailbox, Patience patience) {
  {
    const std::scoped_lock lock(mutex_);
    mailbox.can_defer_ = patience != Patience::endless;
    mailbox.under_way_ += calls.size();
    for (std::shared_ptr<Call>& call : calls) queue_.push_back({std::move(call), &mailbox});
  }
  calls.clear();
  multiplexer_.wake();
}

Client::Mail Client::collect(Mailbox& mailbox, Patience patience) {
  Mail mail;
  std::unique_lock lock(mutex_);
  if (breakdown_) std::rethrow_exception(breakdown_);
  const Instant now = steady_clock::now();
  if (patience == Patience::send_no_more || patience == Patience::none) withdraw(mailbox, now);
  if (patience == Patience::none) leave_running(mailbox, Instant::max(), mail.left_running);
  if (const auto limit = latencies_.straggler_limit(); limit && patience == Patience::usual)
    leave_running(mailbox, now - *limit, mail.left_running);

  mailbox.changed_.wait_for(lock, longest_poll, [&] { return mailbox.under_way_ == 0 || mailbox.is_urgent_; });
  mailbox.is_urgent_ = false;
  mail.finished.swap(mailbox.finished_);
  mail.is_last = mailbox.under_way_ == 0;
  return mail;
}

void Client::abandon(Mailbox& mailbox) {
  const std::scoped_lock lock(mutex_);
  std::vector<Item*> items;
  withdraw(mailbox, steady_clock::now());
  leave_running(mailbox, Instant::max(), items);
}

bool Client::is_under_way(const std::string& key) const {
  if (!has_parked_) return false;
  const std::scoped_lock lock(mutex_);
  return !breakdown_ && parking_.is_under_way(key);
}

std::optional<Answer> Client::claim(const std::string& key) {
  if (!has_parked_) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  std::optional<Answer> answer = parking_.claim(key);
  has_parked_ = !parking_.is_empty();
  return answer;
}

void Client::withdraw(Mailbox& mailbox, Instant now) {
  for (Ticket& ticket : queue_) {
    if (ticket.mailbox == &mailbox) finish(ticket, now);
  }
  std::erase_if(queue_, [](const Ticket& ticket) { return !ticket.call; });
  for (Ticket& ticket : slots_) ticket.is_last_request |= ticket.mailbox == &mailbox;
}

void Client::leave_running(Mailbox& mailbox, Instant sent_before, std::vector<Item*>& items) {
  for (Ticket& ticket : slots_) {
    if (ticket.mailbox != &mailbox || ticket.sent_at >= sent_before) continue;
    // With no room for its answer, a straggler is waited for after all.
    if (!parking_.park(*ticket.call, steady_clock::now()) && sent_before != Instant::max()) return;
    has_parked_ = true;
    for (const Call::Row& row : ticket.call->rows) items.push_back(row.item);
    ticket.mailbox = nullptr;
    --mailbox.under_way_;
  }
}

void Client::finish(Ticket& ticket, Instant now) {
  Ticket done = std::exchange(ticket, {});
  if (done.mailbox == nullptr) {
    parking_.note_finished(*done.call, now);
    has_parked_ = !parking_.is_empty();
    return;
  }
  // Waking a thread costs about as much as a call. Only the breaker needs to hear at once, and only of failures.
  Mailbox& mailbox = *done.mailbox;
  const auto worries_breaker = [](const Call::Row& row) {
    return row.answer && !*row.answer && row.answer->error().category != Category::validation;
  };
  mailbox.is_urgent_ |= std::ranges::any_of(done.call->rows, worries_breaker);
  mailbox.finished_.push_back(std::move(done.call));
  if (--mailbox.under_way_ == 0 || mailbox.is_urgent_) mailbox.changed_.notify_one();
}

// The client's own thread

void Client::run() {
  const SigpipeShield shield;
  std::vector<Multiplexer::Arrival> arrivals;
  std::vector<std::size_t> filled;
  for (;;) {
    std::unique_lock lock(mutex_);
    if (is_closing_) return;
    const Instant now = steady_clock::now();
    for (auto& [slot, reply] : arrivals) slot == token_slot ? take_token(reply, now) : take_reply(slot, reply, now);
    arrivals.clear();
    filled.clear();
    const Instant limit = fill_slots(filled);
    lock.unlock();

    // No other thread changes a slot's call, or that call's request.
    for (const std::size_t slot : filled) {
      slot == token_slot ? multiplexer_.start(slot, service_->oauth2->request)
                         : multiplexer_.start(slot, slots_[slot].call->request(), token_.authorization());
    }
    multiplexer_.wait(limit, arrivals);
  }
}

/// Returns when it is worth trying again, if nothing else happens.
Instant Client::fill_slots(std::vector<std::size_t>& filled) {
  const Instant now = steady_clock::now();
  while (!queue_.empty() && !free_slots_.empty() && !is_fetching_token_) {
    if (now < next_start_) return next_start_;
    if (service_->oauth2 && !token_.is_fresh(now)) {
      is_fetching_token_ = true;
      filled.push_back(token_slot);
      break;
    }
    next_start_ = std::max(next_start_, now - rate_slack) + service_->gap;
    Ticket& ticket = slots_[filled.emplace_back(free_slots_.back())] = std::move(queue_.front());
    free_slots_.pop_back();
    queue_.pop_front();
    ticket.sent_at = now;
    ticket.token_number = token_.number();
  }
  return Instant::max();
}

Answer Client::answer_of(Reply& reply) const {
  if (reply.is_success() && !service_->keeps_replies) return std::string();
  if (reply.is_success() && !reply.is_cut) return std::move(reply.body);
  Error error;
  if (reply.is_success()) {
    const std::string message = fmt::format("{} answered with more than `max_reply`, which is {}", service_->peer.name,
                                            size_text(service_->transport.max_reply_bytes));
    error = {Category::poison, "reply_too_large", message, message, "too_large"};
  } else {
    error = error_of(reply, service_->peer, service_->secrets);
  }
  error.category = service_->category_of(error);
  error.trace = service_->trace;
  return std::unexpected(std::move(error));
}

void Client::take_reply(std::size_t slot, Reply& reply, Instant now) {
  Ticket ticket = std::exchange(slots_[slot], {});
  free_slots_.push_back(slot);
  ticket.has_met_401 = service_->oauth2 && reply.status == 401 && !ticket.has_met_401;
  bool has_more = true;
  std::optional<Error> failure;
  bool is_new_record = false;
  if (ticket.has_met_401) {
    token_.note_refused(ticket.token_number);
  } else {
    if (reply.is_success()) {
      latencies_.note(std::chrono::floor<Duration>(now - ticket.sent_at));
      failures_in_a_row_ = 0;
    }
    Answer answer = answer_of(reply);
    if (!answer) failure = answer.error();
    is_new_record = ticket.call->tests_one_new_record();
    has_more = ticket.call->take(std::move(answer), may_have_landed(reply));
  }
  // What is begun goes before what is not.
  has_more && !ticket.is_last_request ? queue_.push_front(std::move(ticket)) : finish(ticket, now);
  if (failure) note_failure(*failure, is_new_record, now);
}

void Client::take_token(const Reply& reply, Instant now) {
  is_fetching_token_ = false;
  Result<> renewed = token_.renew(reply, *service_, now);
  if (renewed || queue_.empty()) return;
  // The first in line takes the news to the runner.
  for (Call::Row& row : queue_.front().call->rows) {
    if (!row.answer) row.answer = std::unexpected(renewed.error());
  }
  stop_sending(renewed.error(), now);
}

void Client::note_failure(const Error& error, bool is_new_record, Instant now) {
  if (error.category == Category::outage || error.category == Category::fatal) return stop_sending(error, now);
  if (error.category != Category::retryable || !is_new_record || ++failures_in_a_row_ < Breaker::streak_limit) return;
  // The breaker is about to open. A server that fails quickly would by then have failed every record that is queued,
  // and left none untried to probe with. Batches hand in the failures that they have met so far.
  failures_in_a_row_ = 0;
  next_start_ = std::max(next_start_, now + breaker_delay);
  for (Ticket& ticket : slots_) ticket.is_last_request |= ticket.call && ticket.call->rows.size() > 1;
  for (; !queue_.empty() && queue_.front().sent_at != Instant() && queue_.front().call->rows.size() > 1;
       queue_.pop_front()) {
    finish(queue_.front(), now);
  }
}

void Client::stop_sending(const Error& cause, Instant now) {
  // The cap on a long rest may be the pipeline's, which only the breaker knows. It sends no call here until then.
  const Duration rest = asked_wait(service_->retry.over({.max = {}}), cause);
  next_start_ = std::max(next_start_, now + std::max(rest, breaker_delay));
  for (; !queue_.empty(); queue_.pop_front()) {
    Ticket& ticket = queue_.front();
    if (ticket.mailbox != nullptr && !ticket.mailbox->can_defer_) {
      for (Call::Row& row : ticket.call->rows) row.answer = std::unexpected(cause);
    }
    finish(ticket, now);
  }
}

}  // namespace bycatch::http
