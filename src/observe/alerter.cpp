#include "observe/alerter.hpp"

#include "connectors/http/transfer.hpp"
#include "core/backoff.hpp"
#include "core/text.hpp"
#include "observe/incidents.hpp"
#include "observe/messages.hpp"
#include "runner/exceptions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>

namespace bycatch::observe {
namespace {

using namespace std::chrono_literals;

constexpr Duration hold_time = 2s;
constexpr Retry delivery_retry{.base = 500ms, .max = 60s};

/// The reply may hold the channel's secret, and so may libcurl's own words.
std::string trouble_with(const http::Reply& reply) {
  return reply.fault != http::Reply::Fault::none ? reply.fault_text : fmt::format("HTTP {}", reply.status);
}

bool is_worth_repeating(const http::Reply& reply) {
  if (reply.fault != http::Reply::Fault::none) return reply.fault != http::Reply::Fault::bad_request;
  return reply.status >= 500 || reply.status == 429 || reply.status == 408;
}

}  // namespace

Alerter::Alerter(const Companion::Site& site, std::vector<Channel> channels, Lookout lookout)
    : pipeline_name_(site.pipeline_name),
      context_(site.context),
      channels_(std::move(channels)),
      files_(*site.context.files, site.context.state_dir),
      lookout_(std::move(lookout)),
      book_(files_.alerts()) {
  for (const Channel& channel : channels_) {
    couriers_.emplace_back([this, &channel](const std::stop_token& stop) {
      try {
        deliver(channel, stop);
      } catch (...) {
        context_.notify(fmt::format("alerts cannot be sent to `{}`: {}", channel.name, current_error().message));
      }
    });
  }
}

void Alerter::look(const Reading& reading, bool is_last) {
  const std::scoped_lock lock(mutex_);
  const Findings findings = lookout_.look(reading, book_);
  for (const auto& [key, alert] : findings.firing) {
    // At the end, the summary says it all.
    if (!is_last && !book_.incidents.contains(key))
      context_.notify(fmt::format("alert: {}: {}", alert.title, alert.details.substr(0, alert.details.find('\n'))));
  }
  if (!update_incidents(book_, findings, channels_, reading.at, is_last ? 0s : hold_time) && findings.firing.empty())
    return;
  changed_.notify_all();
  save();
}

void Alerter::deliver(const Channel& channel, const std::stop_token& stop) {
  std::mt19937_64 random(std::random_device{}());
  const auto next = [&] { return std::ranges::find(book_.outbox, channel.name, &Notice::channel); };
  std::unique_lock lock(mutex_);
  for (int failures = 0;
       changed_.wait(lock, stop, [&] { return next() != book_.outbox.end(); }) && !stop.stop_requested();) {
    const http::Request request = request_for(*next(), channel, pipeline_name_);
    lock.unlock();
    const http::Reply reply = http::send(request, {.timeout = 4s, .max_reply_bytes = 64UZ << 10});
    lock.lock();

    // Slack takes one message a second.
    Duration rest = channel.kind == Channel::Kind::slack ? 1s : 0s;
    if (reply.is_success() || !is_worth_repeating(reply)) {
      if (!reply.is_success())
        context_.notify(fmt::format("the channel `{}` refused an alert: {}", channel.name, trouble_with(reply)));
      failures = 0;
      book_.outbox.erase(next());
      changed_.notify_all();
      save();
    } else {
      if (++failures == 2)
        context_.notify(fmt::format("an alert for `{}` is delayed: {}", channel.name, trouble_with(reply)));
      rest = std::max({rest, backoff(delivery_retry, failures, random()),
                       asked_wait(delivery_retry, {.retry_after = reply.retry_after})});
    }
    changed_.wait_for(lock, stop, rest, [] { return false; });
  }
}

/// A full disk is the very time for an alert to get out.
void Alerter::save() const {
  try {
    files_.save(book_);
  } catch (const Exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

void Alerter::flush(Duration limit) {
  std::unique_lock lock(mutex_);
  if (changed_.wait_for(lock, limit, [&] { return book_.outbox.empty(); })) return;
  context_.notify(fmt::format("{} could not be delivered yet; the next run tries again",
                              count_text(std::ssize(book_.outbox), "alert")));
}

std::vector<Alert> Alerter::open_alerts() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Alert> alerts;
  for (const auto& [key, incident] : book_.incidents) alerts.push_back(incident.alert);
  return alerts;
}

}  // namespace bycatch::observe
