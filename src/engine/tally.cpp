#include "engine/tally.hpp"

#include <algorithm>
#include <unordered_map>

namespace bycatch {

void add_counters(const std::vector<std::int64_t>& part, std::vector<std::int64_t>& total) {
  total.resize(std::max(total.size(), part.size()));
  std::ranges::transform(part, total, total.begin(), std::plus());
}

std::unique_ptr<Job> Job::with_rows_for(const Pipeline& pipeline) {
  auto job = std::make_unique<Job>();
  for (const auto& sink : pipeline.sinks) job->outcome.outputs.push_back({sink->make_rows()});
  return job;
}

void write_job(Job& job, const Pipeline& pipeline, Blame& blame, Circuits& circuits) {
  Outcome& outcome = job.outcome;
  const std::size_t failures_before = outcome.failures.size();
  for (std::size_t index = 0; index < pipeline.sinks.size(); ++index) {
    Outcome::Output& output = outcome.outputs[index];
    if (output.origins.empty()) continue;
    outcome.entered[pipeline.chain.steps.size() + index] += std::ssize(output.origins);
    std::vector<Rejection> rejections;
    pipeline.sinks[index]->write(*output.rows, rejections);
    std::ranges::stable_sort(rejections, {}, &Rejection::row);

    const std::size_t stage = pipeline.chain.steps.size() + index;
    std::size_t next_row = 0;
    for (Rejection& rejection : rejections) {
      const Outcome::RowOrigin origin = output.origins.at(rejection.row);
      if (rejection.row < next_row) continue;
      circuits.note_successes(stage, rejection.row - std::exchange(next_row, rejection.row + 1));
      --outcome.ledger.written;
      if (is_skipped(pipeline.chain.outputs[index], rejection.error)) {
        ++outcome.ledger.filtered;
        continue;
      }
      if (rejection.error.reason.empty()) rejection.error.reason = "rejected";
      detail::Failed& failed = blame.add({stage, origin, job.chunk, outcome}, std::move(rejection.error));
      if (rejection.value != nullptr) blame.add_element(failed, rejection.value, *rejection.type, {});
    }
    circuits.note_successes(stage, output.origins.size() - next_row);
    output.rows->clear();
  }
  if (outcome.failures.size() > failures_before) {
    std::ranges::stable_sort(outcome.failures, {}, &detail::Failed::position);
  }
}

void OpenEpoch::add(Job& job) {
  has_work = true;
  // The rest of a line goes on only once this is committed.
  has_pending |= job.lane == Lane::ordered;
  intake.emplace_back(job.taken_at, std::ssize(job.chunk.records()));
  for (Suspect& suspect : job.errand.suspects) {
    has_suspects = true;
    const auto waits = [&](const detail::Failed& failed) {
      return failed.position == suspect.position && failed.rare().due_at;
    };
    if (std::ranges::none_of(job.outcome.failures, waits)) suspects.push_back(std::move(suspect));
  }
  const std::string& partition = job.chunk.stream()->partition;
  epoch.ledgers[partition] += job.outcome.ledger;
  if (job.chunk.checkpoint()) epoch.checkpoints[partition] = *job.chunk.checkpoint();
  add_counters(job.outcome.counters, counters);
  add_counters(job.outcome.entered, entered);

  // A chunk holds either new records or pending ones.
  for (const Record& record : job.chunk.records()) {
    if (record.extras == nullptr || !record.extras->earlier) break;
    const detail::Failed::Rare& earlier = record.extras->earlier->rare();
    epoch.retried.push_back({earlier.pending_id, earlier.letter_id});
    has_replays |= earlier.letter_id != 0;
  }
  const Blob* last_blob = nullptr;
  for (const detail::Failed& failed : job.outcome.failures) {
    failure_bytes += sizeof failed + failed.raw.size() + failed.message.size();
    has_pending |= failed.rare().due_at.has_value();
    if (failed.rare().due_at) failure_bytes += sizeof(detail::Failed::Rare);
    if (failed.element) failure_bytes += failed.element->size();
    const Blob* const blob = failed.rare().blob.get();
    if (blob != nullptr && std::exchange(last_blob, blob) != blob) failure_bytes += blob->size();
  }
  if (job.outcome.failures.empty()) return;
  epoch.failures.push_back(std::exchange(job.outcome.failures, {}));
  // The next chunk is likely to have as many, and growing the list would move them again and again.
  job.outcome.failures.reserve(epoch.failures.back().size());
}

Report summarize(const OpenEpoch& open, const Chain& chain) {
  Report part;
  for (const auto& [partition, ledger] : open.epoch.ledgers) part.this_run += ledger;
  for (std::size_t stage = 0; stage < open.entered.size(); ++stage)
    part.entered_by_step[chain.stage(stage).name] = open.entered[stage];
  std::size_t counter = 0;
  for (const Step& step : chain.steps) {
    for (const std::string& field : step.counters) {
      part.defaults_used.push_back({step.name, field, counter < open.counters.size() ? open.counters[counter] : 0});
      ++counter;
    }
  }
  std::unordered_map<const detail::Cause*, Report::Group> by_cause;
  for (const auto& failures : open.epoch.failures) {
    for (const detail::Failed& failed : failures)
      ++by_cause.try_emplace(failed.cause.get(), failed.cause).first->second.count;
  }
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): it only adds up
  for (const auto& [cause, group] : by_cause) {
    if (cause->type == deferred_type) continue;
    part.failures[{cause->step, cause->category}] += group.count;
    const bool is_bad_input =
        cause->category == Category::validation || cause->reason == "undecodable" || cause->reason == "too_large";
    if (!is_bad_input) part.system_errors += group.count;
    if (cause->category != Category::validation && cause->category != Category::poison) continue;
    part.add(group);
    part.dead_by_step[cause->step] += group.count;
  }
  return part;
}

}  // namespace bycatch
