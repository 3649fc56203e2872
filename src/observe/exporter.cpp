#include "observe/exporter.hpp"

#include "core/sleep.hpp"

#include <utility>

namespace bycatch::observe {

Exporter::Exporter(const Export& settings, const All& at_start, std::function<All()> look,
                   std::function<void(const std::string&)> notify)
    : target_(settings.open()), notify_(std::move(notify)) {
  if (const Result<> checked = target_->check(at_start.front()); !checked && checked.error().type != setback_error)
    throw Exception(checked.error());
  for (const Series& series : at_start) {
    if (series.kind == Series::Kind::counter)
      counts_[{series.name, series.labels}] = {started_at_, series.value, series.value};
  }
  thread_ = std::jthread([this, every = settings.every, look = std::move(look)](const std::stop_token& stop) {
    while (sleep_unless_stopped(stop, every)) send(look());
  });
}

void Exporter::finish(All all) {
  thread_ = {};
  if (sent_at_) std::this_thread::sleep_for(*sent_at_ + MetricsTarget::least_gap - clock_.steady_now());
  send(std::move(all));
}

/// A count that has fallen has begun anew, which must be after its last point.
void Exporter::rebase(Series& series) {
  Count& count = counts_.try_emplace({series.name, series.labels}, started_at_).first->second;
  if (series.value < count.last) count = {sent_at_ ? *sent_at_ + std::chrono::milliseconds(1) : started_at_};
  count.last = series.value;
  series.value -= count.base;
  series.since = count.since;
}

void Exporter::send(All all) {
  for (Series& series : all) {
    if (series.kind != Series::Kind::gauge) rebase(series);
  }
  sent_at_ = std::max(clock_.steady_now(), started_at_ + std::chrono::milliseconds(1));
  const Result<> sent = target_->send(all, *sent_at_);
  if (!std::exchange(is_failing_, !sent) && !sent) notify_("metrics were not sent: " + sent.error().message);
}

}  // namespace bycatch::observe
