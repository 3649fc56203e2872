// The threads of a run. Each worker reads a chunk, takes it through the steps and hands it in; whichever worker finds
// the next chunk in source order ready writes it to the sinks. One more thread commits, while the workers go on.

#include "engine/engine.hpp"

#include "core/error_rate.hpp"
#include "core/text.hpp"
#include "engine/protocol.hpp"
#include "engine/tally.hpp"
#include "runner/exceptions.hpp"
#include "runner/runner.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <thread>

namespace bycatch {
namespace {

using namespace std::chrono_literals;
using Lock = std::unique_lock<std::mutex>;

/// How often waiting threads look at the drain flag, and progress is reported.
constexpr Duration tick = 100ms;
/// Long enough to make the cost of a chunk vanish, short enough to share slow work between threads.
constexpr Duration ideal_chunk_time = 4ms;
constexpr std::size_t max_chunk_records = 8192;

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

class Engine {
 public:
  Engine(const Pipeline& pipeline, const Surroundings& surroundings)
      : pipeline_(pipeline),
        around_(surroundings),
        clock_(surroundings.clock),
        protocol_(pipeline, surroundings),
        threads_(pipeline.threads != 0 ? pipeline.threads : usable_cores()),
        sink_blame_(pipeline.chain),
        source_ended_(!pipeline.source) {}

  Report run() {
    guarded(Harm::sinks_unsound, [&] {
      report_.ledger = protocol_.recover();
      pending_ = report_.ledger.pending;
      Thresholds thresholds = pipeline_.thresholds;
      if (!pipeline_.source || (pipeline_.source->is_endless() && !pipeline_.pause_was_asked_for)) {
        thresholds.pause.reset();
      }
      error_rate_ = ErrorRate(thresholds);
      protocol_.with_store([&](Store& store) { note_next_due(store); });
      run_threads();
      if (sinks_sound_) {
        commit(*stop_);
        acknowledge();
      }
    });
    for (const auto& sink : pipeline_.sinks) sink->close();
    report_.state = *stop_;
    return std::move(report_);
  }

 private:
  enum class Harm : std::uint8_t {
    none,           ///< What was written so far can still be committed.
    sinks_unsound,  ///< A write or a sync failed; nothing since the last commit can be trusted.
  };

  template <class Action>
  void guarded(Harm harm, Action action) {
    try {
      action();
    } catch (...) {
      const Lock lock(mutex_);
      if (stop_ != RunState::failed) report_.error = current_fatal_error();
      stop_ = RunState::failed;
      if (harm == Harm::sinks_unsound) sinks_sound_ = false;
      if (!sinks_sound_) writing_ = sealing_ = false;
      changed_.notify_all();
    }
  }

  void run_threads() {
    const std::jthread committer([&] { guarded(Harm::sinks_unsound, [&] { commit_until_workers_end(); }); });
    {
      std::vector<std::jthread> workers;
      guarded(Harm::none, [&] {
        while (workers.size() + 1 < threads_) workers.emplace_back([&] { work(); });
      });
      work();
    }
    const Lock lock(mutex_);
    workers_ended_ = true;
    commit_wanted_.notify_one();
  }

  void work() {
    Runner runner(pipeline_.chain, clock_);
    guarded(Harm::none, [&] {
      runner.open();
      while (std::unique_ptr<Job> job = take_job()) {
        const Duration start = clock_.steady();
        runner.run(job->chunk, job->outcome);
        job->working_time = clock_.steady() - start;
        guarded(Harm::sinks_unsound, [&] { hand_in(std::move(job)); });
      }
    });
    guarded(Harm::none, [&] { runner.close(); });
  }

  // Intake

  /// The next chunk of due retries or new records, or null when the run is to end.
  std::unique_ptr<Job> take_job() {
    const std::scoped_lock reading(read_mutex_);
    // A failure is noted before the next worker may read, since the source is in no state to go on.
    std::unique_ptr<Job> job;
    guarded(Harm::none, [&] { job = wait_for_job(); });
    return job;
  }

  std::unique_ptr<Job> wait_for_job() {
    for (;;) {
      acknowledge();
      Lock lock(mutex_);
      if (!stop_ && around_.drain != nullptr && *around_.drain) stop_ = RunState::drained;
      if (!stop_ && is_done()) stop_ = RunState::finished;
      if (stop_) return nullptr;

      const Duration until_due = next_due_ ? *next_due_ - clock_.now() : Duration::max();
      // Retries and new records take turns, so that neither starves.
      const bool retries = until_due <= 0s && (source_ended_ || source_idle_ || !last_job_was_retries_);
      if (!has_room()) {
        changed_.wait_for(lock, tick);
      } else if (!retries && source_ended_) {
        clock_.wait(changed_, lock, std::min(until_due, tick));
      } else if (std::unique_ptr<Job> job = fill_job(retries, lock)) {
        return job;
      }
    }
  }

  std::unique_ptr<Job> fill_job(bool retries, Lock& lock) {
    std::unique_ptr<Job> job = spare_job();
    job->chunk.reset(chunk_records_);
    last_job_was_retries_ = retries;
    lock.unlock();
    if (retries) {
      protocol_.with_store([&](Store& store) {
        store.take_due(clock_.now(), job->chunk);
        note_next_due(store);
      });
      lock.lock();
    } else {
      const Source::Status status = pipeline_.source->read(job->chunk);
      const Source::Progress progress = pipeline_.source->progress();
      lock.lock();
      progress_.source = progress;
      source_idle_ = status != Source::Status::more;
      source_ended_ = status == Source::Status::end;
    }
    if (job->chunk.records().empty() && !job->chunk.checkpoint()) {
      spare_jobs_.push_back(std::move(job));
      if (should_commit_early()) commit_wanted_.notify_one();
      // Keeps a source that does not wait in `read` from spinning.
      if (source_idle_ && !source_ended_) clock_.wait(changed_, lock, 1ms);
      return nullptr;
    }
    job->sequence = jobs_taken_++;
    bytes_in_flight_ += job->chunk.bytes();
    return job;
  }

  std::unique_ptr<Job> spare_job() {
    if (spare_jobs_.empty()) {
      auto job = std::make_unique<Job>();
      for (const auto& sink : pipeline_.sinks) job->outcome.outputs.push_back({sink->make_rows()});
      return job;
    }
    std::unique_ptr<Job> job = std::move(spare_jobs_.back());
    spare_jobs_.pop_back();
    return job;
  }

  std::uint64_t jobs_in_flight() const { return jobs_taken_ - jobs_written_; }
  bool is_done() const { return source_ended_ && jobs_in_flight() == 0 && pending_ == 0; }
  std::size_t queue_bytes() const { return pipeline_.limits.memory_bytes / 16; }
  bool has_room() const {
    return jobs_in_flight() < 4ULL * threads_ && bytes_in_flight_ < queue_bytes() &&
           open_.failure_bytes < queue_bytes();
  }

  /// With the store's lock held, so that an older answer never replaces a newer one.
  void note_next_due(Store& store) {
    const std::optional<Time> due = store.next_due();
    const Lock lock(mutex_);
    next_due_ = due;
    changed_.notify_all();
  }

  /// By the thread that reads, so that a source needs no lock of its own.
  void acknowledge() {
    Lock lock(mutex_);
    const Checkpoints checkpoints = std::exchange(to_acknowledge_, {});
    lock.unlock();
    if (!checkpoints.empty() && around_.acknowledges) pipeline_.source->acknowledge(checkpoints);
  }

  // Writing

  void hand_in(std::unique_ptr<Job> job) {
    Lock lock(mutex_);
    adapt_chunk_size(*job);
    finished_.emplace(job->sequence, std::move(job));
    if (has_writer_) return;
    has_writer_ = true;
    while (auto next = finished_.extract(jobs_written_)) {
      changed_.wait(lock, [&] { return !sealing_; });
      if (!sinks_sound_) return;
      writing_ = true;
      lock.unlock();
      write_job(*next.mapped(), pipeline_, sink_blame_, clock_.now());
      lock.lock();
      book(std::move(next.mapped()));
      writing_ = false;
      changed_.notify_all();
    }
    has_writer_ = false;
  }

  void adapt_chunk_size(const Job& job) {
    const std::size_t records = job.chunk.records().size();
    if (records == 0) return;
    const auto ideal = static_cast<std::size_t>(records * ideal_chunk_time / (job.working_time + 1us));
    chunk_records_ = std::clamp(ideal, 1UZ, std::min(chunk_records_ * 8, max_chunk_records));
  }

  void book(std::unique_ptr<Job> job) {
    const Ledger& ledger = job->outcome.ledger;
    open_.add(*job);
    progress_.this_run += ledger;
    pending_ += ledger.pending;
    watch_error_rate(ledger);
    ++jobs_written_;
    bytes_in_flight_ -= job->chunk.bytes();
    job->chunk.reset(0);
    spare_jobs_.push_back(std::move(job));
    if (should_commit_early()) commit_wanted_.notify_one();
  }

  void watch_error_rate(const Ledger& ledger) {
    error_rate_.add(clock_.steady(), ledger.written + ledger.filtered + ledger.dead, ledger.dead);
    const ErrorRate::Tier tier = error_rate_.tier();
    if (tier <= reported_tier_ || stop_) return;
    reported_tier_ = tier;
    const auto passed = [&](const char* name, std::optional<double> threshold) {
      return fmt::format("{:.1f}% of the last {} records are dead letters, over the {} threshold of {:g}%",
                         100 * error_rate_.share(), error_rate_.records(), name, 100 * threshold.value_or(0));
    };
    const Thresholds& thresholds = pipeline_.thresholds;
    if (tier == ErrorRate::Tier::pause) {
      stop_ = RunState::paused;
      report_.error = {Category::fatal, "error_rate", passed("pause", thresholds.pause)};
    } else {
      const bool warns = tier == ErrorRate::Tier::warn;
      around_.context.notify(warns ? passed("warn", thresholds.warn) : passed("alert", thresholds.alert));
    }
  }

  // Committing

  bool should_commit_early() const {
    // The last epoch is committed once the workers have ended.
    if (!open_.has_work || is_done()) return false;
    return open_.failure_bytes >= queue_bytes() / 4 || (source_idle_ && jobs_in_flight() == 0);
  }

  void commit_until_workers_end() {
    Duration last_commit = clock_.steady();
    Duration last_progress = last_commit;
    for (Lock lock(mutex_); !workers_ended_ && sinks_sound_;) {
      const Duration now = clock_.steady();
      const Duration until_commit = last_commit + around_.commit_interval - now;
      if (should_commit_early() || (open_.has_work && until_commit <= 0s)) {
        last_commit = now;
        lock.unlock();
        commit(RunState::running);
        lock.lock();
      } else {
        commit_wanted_.wait_for(lock, until_commit > 0s ? std::min(until_commit, tick) : tick);
      }
      if (around_.on_progress && now - last_progress >= tick) {
        last_progress = now;
        const RunProgress progress = progress_;
        lock.unlock();
        around_.on_progress(progress);
        lock.lock();
      }
    }
  }

  void commit(RunState state) {
    Lock lock(mutex_);
    sealing_ = true;
    changed_.wait(lock, [&] { return !writing_; });
    if (!sinks_sound_) return;
    OpenEpoch sealed = std::exchange(open_, {});
    sealed.epoch.state = state;
    sealed.epoch.this_run = progress_.this_run;
    lock.unlock();

    protocol_.seal(sealed.epoch);
    if (!protocol_.commit_blocks_writes()) let_writes_resume();
    const Report part = summarize(sealed);
    protocol_.commit(sealed.epoch);
    let_writes_resume();
    protocol_.with_store([&](Store& store) { note_next_due(store); });

    lock.lock();
    add_to_report(part, report_);
    for (auto& [partition, checkpoint] : sealed.epoch.checkpoints) to_acknowledge_[partition] = std::move(checkpoint);
    lock.unlock();  // The epoch's failures are freed without the lock.
  }

  void let_writes_resume() {
    const Lock lock(mutex_);
    sealing_ = false;
    changed_.notify_all();
  }

  const Pipeline& pipeline_;
  const Surroundings& around_;
  Clock& clock_;
  Protocol protocol_;
  const unsigned threads_;
  Blame sink_blame_;       ///< Used by the worker that is writing.
  std::mutex read_mutex_;  ///< Held while taking a job. Lock order: this, the store's, `mutex_`.

  std::mutex mutex_;  ///< Guards all that follows.
  std::condition_variable changed_;
  std::condition_variable commit_wanted_;
  std::optional<RunState> stop_;
  bool workers_ended_ = false;
  bool sinks_sound_ = true;

  bool source_ended_;
  bool source_idle_ = source_ended_;
  bool last_job_was_retries_ = false;
  std::size_t chunk_records_ = 8;
  std::int64_t pending_ = 0;  ///< Committed or not.
  std::optional<Time> next_due_;
  Checkpoints to_acknowledge_;

  std::uint64_t jobs_taken_ = 0;
  std::uint64_t jobs_written_ = 0;
  std::size_t bytes_in_flight_ = 0;
  std::vector<std::unique_ptr<Job>> spare_jobs_;
  std::map<std::uint64_t, std::unique_ptr<Job>> finished_;  ///< Waiting for their turn, by sequence.
  bool has_writer_ = false;                                 ///< A worker has taken on the writing of `finished_`.
  bool writing_ = false;                                    ///< It is inside a sink.
  bool sealing_ = false;                                    ///< It must stay out of the sinks.

  OpenEpoch open_;
  ErrorRate error_rate_{{}};
  ErrorRate::Tier reported_tier_ = ErrorRate::Tier::normal;
  RunProgress progress_;
  Report report_;
};

}  // namespace

bool is_pipeline_name(std::string_view name) {
  const auto is_allowed = [](char c) {
    return is_letter(c) || is_digit(c) || (c & 0x80) != 0 || std::string_view("_-.").contains(c);
  };
  return !name.empty() && name.size() <= 200 && !name.starts_with('.') && std::ranges::all_of(name, is_allowed);
}

Report run_pipeline(const Pipeline& pipeline, const Surroundings& surroundings) {
  return Engine(pipeline, surroundings).run();
}

}  // namespace bycatch
