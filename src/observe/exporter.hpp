#pragma once

#include "core/clock.hpp"
#include "observe/settings.hpp"

#include <thread>

namespace bycatch::observe {

/// Sends a run's metrics now and then, from a thread of its own. A point that fails is dropped: the next one holds its
/// counts too.
class Exporter {
 public:
  using All = std::vector<Series>;

  /// Counters are sent as their gain over `at_start`. It throws if the target refuses for good.
  Exporter(const Export& settings, const All& at_start, std::function<All()> look,
           std::function<void(const std::string&)> notify);

  /// Sends the last points, once the target's least gap has passed.
  void finish(All all);

 private:
  struct Count {
    Time since{};
    double base = 0;
    double last = 0;
  };

  void send(All all);
  void rebase(Series& series);

  std::unique_ptr<MetricsTarget> target_;
  std::function<void(const std::string&)> notify_;
  Clock clock_;
  const Time started_at_ = clock_.steady_now();
  std::optional<Time> sent_at_;
  std::map<std::pair<std::string, std::map<std::string, std::string>>, Count> counts_;
  bool is_failing_ = false;
  std::jthread thread_;
};

}  // namespace bycatch::observe
