#include "engine/tally.hpp"

#include <algorithm>
#include <unordered_map>

namespace bycatch {
namespace {

void add_counters(const std::vector<std::int64_t>& part, std::vector<std::int64_t>& total) {
  total.resize(std::max(total.size(), part.size()));
  std::ranges::transform(part, total, total.begin(), std::plus());
}

void add_group(const Report::Group& group, Report& report) {
  constexpr std::size_t max_groups = 1000;
  if (report.groups.size() >= max_groups && !report.groups.contains(group.cause->group)) return;
  report.groups.try_emplace(group.cause->group, group.cause).first->second.count += group.count;
}

}  // namespace

void write_job(Job& job, const Pipeline& pipeline, Blame& blame, Time now) {
  Outcome& outcome = job.outcome;
  const std::size_t failures_before = outcome.failures.size();
  blame.reset();
  for (std::size_t index = 0; index < pipeline.sinks.size(); ++index) {
    Outcome::Output& output = outcome.outputs[index];
    if (output.origins.empty()) continue;
    std::vector<Rejection> rejections;
    pipeline.sinks[index]->write(*output.rows, rejections);
    for (Rejection& rejection : rejections) {
      if (rejection.error.reason.empty()) rejection.error.reason = "rejected";
      --outcome.ledger.written;
      detail::Failed& failed =
          blame.add({pipeline.chain.outputs[index], pipeline.chain.retry, output.origins.at(rejection.row), now},
                    std::move(rejection.error), job.chunk, outcome);
      if (rejection.value != nullptr) blame.add_element(failed, rejection.value, *rejection.type, {});
    }
    output.rows->clear();
  }
  if (outcome.failures.size() > failures_before) {
    std::ranges::stable_sort(outcome.failures, {}, &detail::Failed::position);
  }
}

void OpenEpoch::add(Job& job) {
  has_work = true;
  const std::string& partition = job.chunk.stream()->partition;
  epoch.ledgers[partition] += job.outcome.ledger;
  if (job.chunk.checkpoint()) epoch.checkpoints[partition] = *job.chunk.checkpoint();
  add_counters(job.outcome.counters, counters);

  // A chunk holds either new records or pending ones.
  for (const Record& record : job.chunk.records()) {
    if (record.extras == nullptr || !record.extras->earlier) break;
    const detail::Failed::Rare& earlier = record.extras->earlier->rare();
    epoch.retried.push_back({earlier.pending_id, earlier.letter_id});
  }
  const Blob* last_blob = nullptr;
  for (const detail::Failed& failed : job.outcome.failures) {
    failure_bytes += sizeof failed + failed.raw.size() + failed.message.size();
    if (failed.element) failure_bytes += failed.element->size();
    const Blob* const blob = failed.rare().blob.get();
    if (blob != nullptr && std::exchange(last_blob, blob) != blob) failure_bytes += blob->size();
  }
  if (job.outcome.failures.empty()) return;
  epoch.failures.push_back(std::exchange(job.outcome.failures, {}));
  // The next chunk is likely to have as many, and growing the list would move them again and again.
  job.outcome.failures.reserve(epoch.failures.back().size());
}

Report summarize(const OpenEpoch& open) {
  Report part{.counters = open.counters};
  for (const auto& [partition, ledger] : open.epoch.ledgers) part.this_run += ledger;
  std::unordered_map<const detail::Cause*, Report::Group> by_cause;
  for (const auto& failures : open.epoch.failures) {
    for (const detail::Failed& failed : failures) {
      if (!failed.rare().due_at) ++by_cause.try_emplace(failed.cause.get(), failed.cause).first->second.count;
    }
  }
  for (const auto& [cause, group] : by_cause) {
    add_group(group, part);
    part.dead_by_step[cause->step] += group.count;
  }
  return part;
}

void add_to_report(const Report& part, Report& report) {
  report.ledger += part.this_run;
  report.this_run += part.this_run;
  add_counters(part.counters, report.counters);
  for (const auto& [fingerprint, group] : part.groups) add_group(group, report);
  for (const auto& [step, count] : part.dead_by_step) report.dead_by_step[step] += count;
}

}  // namespace bycatch
