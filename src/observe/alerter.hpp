#pragma once

#include "engine/engine.hpp"
#include "observe/lookout.hpp"

#include <thread>

namespace bycatch::observe {

/// Keeps the book of incidents, and delivers its outbox: in order, with a thread for each channel, so that one that is
/// down holds up no other. What is not delivered waits in the state folder for the next run. Thread-safe.
class Alerter {
 public:
  Alerter(const Companion::Site& site, std::vector<Channel> channels, Lookout lookout);

  /// With the `last` reading, nothing is held back.
  void look(const Reading& reading, bool is_last);
  /// Returns once the outbox is empty, or after the limit.
  void flush(Duration limit);
  std::vector<Alert> open_alerts() const;

 private:
  void deliver(const Channel& channel, const std::stop_token& stop);
  void save() const;

  const std::string pipeline_name_;
  const Context& context_;
  const std::vector<Channel> channels_;
  const StateFiles files_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  Lookout lookout_;
  AlertBook book_;
  std::vector<std::jthread> couriers_;
};

}  // namespace bycatch::observe
