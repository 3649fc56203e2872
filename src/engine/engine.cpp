// The threads of a run. Each worker takes a chunk, runs it through the steps and hands it in; whichever worker finds
// the next chunk ready writes it to the sinks. One more thread commits, while the workers go on.

#include "engine/engine.hpp"

#include "core/text.hpp"
#include "engine/agenda.hpp"
#include "engine/governor.hpp"
#include "engine/protocol.hpp"
#include "engine/sequencer.hpp"
#include "engine/sizing.hpp"
#include "runner/exceptions.hpp"

#include <algorithm>
#include <thread>

namespace bycatch {
namespace {

using namespace std::chrono_literals;
using Lock = std::unique_lock<std::mutex>;

/// How often waiting threads look at the controls, and progress is reported.
constexpr Duration tick = 100ms;

class Engine {
 public:
  Engine(const Pipeline& pipeline, const Surroundings& surroundings)
      : pipeline_(pipeline),
        around_(surroundings),
        clock_(surroundings.clock),
        protocol_(pipeline, surroundings),
        crew_{{pipeline.chain, clock_, pipeline.source && pipeline.source->is_endless()}},
        sink_blame_(pipeline.chain, clock_, &crew_.circuits),
        governor_(pipeline, surroundings, crew_),
        agenda_(pipeline.source != nullptr),
        sizing_(pipeline.chain, pipeline.threads, pipeline.limits),
        report_(surroundings.so_far.value_or(Report())) {}

  Report run() {
    guarded(Harm::sinks_unsound, [&] {
      recover();
      run_threads();
      if (sinks_sound_) {
        commit(governor_.stop_state().value());
        acknowledge();
        protocol_.with_store([](Store& store) { store.release(); });
      }
    });
    for (const auto& sink : pipeline_.sinks) sink->close();
    governor_.describe(report_);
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
      governor_.fail(current_fatal_error());
      if (harm == Harm::sinks_unsound) sinks_sound_ = false;
      if (!sinks_sound_) writing_ = sealing_ = false;
      changed_.notify_all();
    }
  }

  void recover() {
    const Snapshot snapshot = protocol_.recover();
    crew_.store_id = snapshot.epoch.store;
    report_.ledger = snapshot.ledger;
    report_.this_run = progress_.this_run = snapshot.this_run;
    protocol_.with_store([&](Store& store) {
      if (pipeline_.chain.order) sequencer_.emplace(pipeline_.chain, clock_, Job::with_rows_for(pipeline_), store);
      note_next_due(store);
    });
  }

  void run_threads() {
    const std::jthread committer([&] { guarded(Harm::sinks_unsound, [&] { commit_until_workers_end(); }); });
    {
      std::vector<std::jthread> workers;
      guarded(Harm::none, [&] {
        while (workers.size() + 1 < sizing_.threads()) workers.emplace_back([&] { work(); });
      });
      work();
    }
    const Lock lock(mutex_);
    workers_ended_ = true;
    commit_wanted_.notify_one();
  }

  void work() {
    Runner runner(pipeline_.chain, clock_, &crew_);
    Sentry* const sentry = around_.sentry;
    guarded(Harm::none, [&] {
      const std::shared_ptr<void> watch = sentry != nullptr ? sentry->watch(runner) : nullptr;
      runner.open();
      while (std::unique_ptr<Job> job = take_job()) {
        if (sentry != nullptr) sentry->note_chunk(&job->chunk);
        if (sequencer_) {
          guarded(Harm::sinks_unsound, [&] { run_in_order(runner, std::move(job)); });
        } else {
          const Duration start = clock_.steady();
          runner.run(job->chunk, job->outcome, job->errand);
          job->working_time = clock_.steady() - start;
          guarded(Harm::sinks_unsound, [&] { hand_in(std::move(job)); });
        }
        if (sentry != nullptr) sentry->note_chunk(nullptr);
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
    using Kind = Agenda::Choice::Kind;
    for (;;) {
      acknowledge();
      Lock lock(mutex_);
      if (sequencer_) refresh_sequencer(lock);
      governor_.review();
      if (is_done()) governor_.finish();
      if (governor_.stop_state()) return nullptr;
      if (!has_room() || governor_.is_paused()) {
        if (should_commit_early()) commit_wanted_.notify_one();
        changed_.wait_for(lock, tick);
        continue;
      }
      const Agenda::Choice choice =
          agenda_.choose(clock_.steady_now(), governor_.circuits(), {records_in_flight_, is_settled()});
      if (choice.kind == Kind::drop_suspicions) {
        governor_.drop_suspicions();
      } else if (choice.kind == Kind::wait) {
        if (should_commit_early()) commit_wanted_.notify_one();
        // Only a wait for a time may be cut short by a simulated clock.
        choice.wait == Duration::max() ? void(changed_.wait_for(lock, tick))
                                       : clock_.wait(changed_, lock, std::min(choice.wait, tick));
      } else if (std::unique_ptr<Job> job = fill_job(choice, lock)) {
        if (!job->errand.suspects.empty()) clear_the_way(lock);
        return job;
      }
    }
  }

  std::unique_ptr<Job> fill_job(const Agenda::Choice& choice, Lock& lock) {
    std::unique_ptr<Job> job = spare_job();
    job->chunk.reset(choice.probes > 0 ? choice.max_records : std::min(choice.max_records, sizing_.chunk_records()));
    job->lane = choice.kind == Agenda::Choice::Kind::lane ? std::optional(choice.lane) : std::nullopt;
    lock.unlock();
    job->lane ? take_pending(*job->lane, job->chunk) : read_source(job->chunk);
    job->errand = {choice.probes};
    if (around_.sentry != nullptr) job->errand.suspects = around_.sentry->suspects_in(job->chunk);
    lock.lock();
    if (job->chunk.records().empty() && !job->chunk.checkpoint() && job->lane != Lane::ordered) {
      spare_jobs_.push_back(std::move(job));
      if (should_commit_early()) commit_wanted_.notify_one();
      // Keeps a source that does not wait in `read` from spinning.
      if (!agenda_.source_has_more() && !agenda_.source_has_ended()) clock_.wait(changed_, lock, 1ms);
      return nullptr;
    }
    if (!job->lane) job->sequence = source_jobs_taken_++;
    job->taken_at = clock_.steady();
    ++jobs_in_flight_;
    records_in_flight_ += job->chunk.records().size();
    bytes_in_flight_ += job->chunk.bytes();
    return job;
  }

  void read_source(Chunk& chunk) {
    Source& source = *pipeline_.source;
    Source::Status status{};
    const auto read = [&] { status = source.read(chunk); };
    around_.sentry != nullptr&& source.is_one_shot() ? around_.sentry->shield(read) : read();
    const Source::Progress progress = source.progress();
    const Lock lock(mutex_);
    progress_.source = progress;
    agenda_.note_source(status, clock_.steady_now());
  }

  void take_pending(Lane lane, Chunk& chunk) {
    protocol_.with_store([&](Store& store) {
      const Time now = clock_.steady_now();
      lane == Lane::ordered ? sequencer_.value().take_due(store, now, chunk) : store.take_due(lane, now, chunk);
      note_next_due(store);
    });
  }

  /// A suspect runs with no other job under way, and with all else committed, so that its next crash costs nothing.
  void clear_the_way(Lock& lock) {
    isolation_ = Isolation::before;
    commit_wanted_.notify_one();
    changed_.wait(lock, [&] {
      return governor_.stop_state() == RunState::failed || (jobs_in_flight_ == 1 && !open_.has_work && !committing_);
    });
    isolation_ = Isolation::during;
  }

  void refresh_sequencer(Lock& lock) {
    Sequencer& sequencer = sequencer_.value();
    sequencer.note_committed(epochs_committed_);
    if (std::exchange(holds_may_have_changed_, false)) {
      lock.unlock();
      protocol_.with_store([&](Store& store) { sequencer.reload_holds(store); });
      lock.lock();
      sequencer.note_committed(epochs_committed_);
    }
    agenda_.note_due(Lane::ordered, sequencer.next_due());
  }

  std::unique_ptr<Job> spare_job() {
    if (spare_jobs_.empty()) return Job::with_rows_for(pipeline_);
    std::unique_ptr<Job> job = std::move(spare_jobs_.back());
    spare_jobs_.pop_back();
    return job;
  }

  bool is_settled() const { return jobs_in_flight_ == 0 && !open_.leads_on() && !commit_leads_on_; }
  bool is_done() const { return agenda_.is_empty() && is_settled() && !holds_may_have_changed_; }
  bool has_room() const {
    return jobs_in_flight_ < sizing_.max_jobs() && bytes_in_flight_ < sizing_.queue_bytes() &&
           open_.failure_bytes < sizing_.queue_bytes() && isolation_ == Isolation::none;
  }

  /// With the store's lock held, so that an older answer never replaces a newer one.
  void note_next_due(Store& store) {
    for (const Lane lane : {Lane::retry, Lane::untried, Lane::replay}) {
      const std::optional<Time> due = store.next_due(lane);
      const Lock lock(mutex_);
      agenda_.note_due(lane, due);
      changed_.notify_all();
    }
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
    if (job->errand.probes == 0) sizing_.note(job->chunk.records().size(), job->working_time);
    // Pending records have no checkpoint, so they wait for no other job, and none waits for them.
    job->lane ? finished_pending_.push_back(std::move(job)) : void(finished_.emplace(job->sequence, std::move(job)));
    if (has_writer_) return;
    has_writer_ = true;
    while (std::unique_ptr<Job> next = next_to_write()) {
      if (!write_between_commits(std::move(next), lock, [&](Job& ready) { write(ready); })) return;
    }
    has_writer_ = false;
  }

  std::unique_ptr<Job> next_to_write() {
    if (auto next = finished_.extract(source_jobs_written_)) {
      ++source_jobs_written_;
      return std::move(next.mapped());
    }
    if (finished_pending_.empty()) return nullptr;
    std::unique_ptr<Job> job = std::move(finished_pending_.front());
    finished_pending_.pop_front();
    return job;
  }

  /// Each wave is written before the next runs, and no commit may come between them.
  void run_in_order(Runner& runner, std::unique_ptr<Job> job) {
    Lock lock(mutex_);
    write_between_commits(std::move(job), lock, [&](Job& whole) {
      const Duration start = clock_.steady();
      const std::size_t ran = sequencer_.value().run(whole, epochs_sealed_, around_.commit_interval, [&](Job& wave) {
        runner.run(wave.chunk, wave.outcome, wave.errand);
        write(wave);
      });
      if (whole.errand.probes == 0) sizing_.note(ran, clock_.steady() - start);
    });
  }

  void write(Job& job) {
    sink_blame_.begin(clock_.now());
    write_job(job, pipeline_, sink_blame_, crew_.circuits);
  }

  template <class Write>
  bool write_between_commits(std::unique_ptr<Job> job, Lock& lock, Write write) {
    changed_.wait(lock, [&] { return !sealing_; });
    if (!sinks_sound_) return false;
    writing_ = true;
    lock.unlock();
    write(*job);
    lock.lock();
    book(std::move(job));
    writing_ = false;
    changed_.notify_all();
    return true;
  }

  void book(std::unique_ptr<Job> job) {
    const Ledger& ledger = job->outcome.ledger;
    open_.add(*job);
    progress_.this_run += ledger;
    // Letters that fail again say nothing about today's input.
    if (job->lane != Lane::replay) governor_.note_verdicts(ledger);
    --jobs_in_flight_;
    records_in_flight_ -= job->chunk.records().size();
    bytes_in_flight_ -= job->chunk.bytes();
    job->chunk.reset(0);
    spare_jobs_.push_back(std::move(job));
    if (should_commit_early()) commit_wanted_.notify_one();
  }

  // Committing

  bool should_commit_early() const {
    // The last epoch is committed once the workers have ended.
    if (!open_.has_work || is_done()) return false;
    if (isolation_ != Isolation::none) return jobs_in_flight_ <= (isolation_ == Isolation::before ? 1U : 0U);
    const bool is_intake_idle =
        !agenda_.source_has_more() || governor_.is_paused() || !governor_.circuits().outages.empty();
    return open_.failure_bytes >= sizing_.queue_bytes() / 4 || (is_intake_idle && jobs_in_flight_ == 0);
  }

  void commit_until_workers_end() {
    Duration last_commit = clock_.steady();
    Duration last_tick = last_commit;
    Lock lock(mutex_);
    publish_vitals();
    while (!workers_ended_ && sinks_sound_) {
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
      if (clock_.steady() - last_tick >= tick) {
        last_tick = clock_.steady();
        look_around(lock);
      }
    }
  }

  void look_around(Lock& lock) {
    governor_.note_verdicts({});  // The window moves on while nothing happens too.
    governor_.review();
    publish_vitals();
    const RunProgress progress = progress_;
    lock.unlock();
    if (around_.on_progress) around_.on_progress(progress);
    protocol_.with_store([&](Store& store) {
      if (!store.changed_outside()) return;
      const Ledger ledger = store.load().ledger;
      note_next_due(store);
      const Lock inner(mutex_);
      report_.ledger = ledger;
      holds_may_have_changed_ = sequencer_.has_value();
    });
    lock.lock();
  }

  void publish_vitals() {
    if (around_.controls == nullptr) return;
    Vitals vitals{.report = report_, .source = progress_.source, .latencies = latencies_};
    governor_.describe(vitals, jobs_in_flight_ == 0 && !open_.has_work);
    around_.controls->publish(std::move(vitals));
  }

  void commit(RunState state) {
    Lock lock(mutex_);
    sealing_ = true;
    // With `order`, the writer may be inside a step that waits, and must still hear of a drain.
    while (!changed_.wait_for(lock, tick, [&] { return !writing_; })) governor_.review();
    if (!sinks_sound_) return;
    OpenEpoch sealed = std::exchange(open_, {});
    sealed.epoch.state = state;
    sealed.epoch.this_run = progress_.this_run;
    committing_ = true;
    commit_leads_on_ = sealed.leads_on();
    ++epochs_sealed_;
    lock.unlock();

    protocol_.seal(sealed.epoch);
    if (!protocol_.commit_blocks_writes()) let_writes_resume();
    Report part = summarize(sealed, pipeline_.chain);
    protocol_.commit(sealed.epoch);
    let_writes_resume();
    if (!sealed.suspects.empty()) around_.sentry->forget(sealed.suspects);
    protocol_.with_store([&](Store& store) { note_next_due(store); });

    lock.lock();
    sealed.epoch.recount(part.this_run);
    sealed.epoch.recount(progress_.this_run);
    report_.add(part);
    governor_.describe(report_);
    if (around_.on_report) {
      // Before a suspect may run. Only this thread changes the report.
      lock.unlock();
      around_.on_report(report_);
      lock.lock();
    }
    for (const auto& [taken_at, records] : sealed.intake) latencies_.add(clock_.steady() - taken_at, records);
    for (auto& [partition, checkpoint] : sealed.epoch.checkpoints) to_acknowledge_[partition] = std::move(checkpoint);
    ++epochs_committed_;
    committing_ = commit_leads_on_ = false;
    holds_may_have_changed_ |= sealed.has_replays && sequencer_.has_value();
    if (sealed.has_suspects) isolation_ = Isolation::none;
    changed_.notify_all();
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
  Crew crew_;
  Blame sink_blame_;                    ///< Used by the worker that is writing.
  std::optional<Sequencer> sequencer_;  ///< With it, there is only one worker.
  std::mutex read_mutex_;               ///< Held while taking a job. Lock order: this, the store's, `mutex_`.

  std::mutex mutex_;  ///< Guards all that follows.
  std::condition_variable changed_;
  std::condition_variable commit_wanted_;
  Governor governor_;
  bool workers_ended_ = false;
  bool sinks_sound_ = true;

  Agenda agenda_;
  Sizing sizing_;
  enum class Isolation : std::uint8_t { none, before, during } isolation_ = Isolation::none;
  bool holds_may_have_changed_ = false;
  Checkpoints to_acknowledge_;

  std::size_t jobs_in_flight_ = 0;
  std::size_t records_in_flight_ = 0;
  std::size_t bytes_in_flight_ = 0;
  std::uint64_t source_jobs_taken_ = 0;
  std::uint64_t source_jobs_written_ = 0;
  std::vector<std::unique_ptr<Job>> spare_jobs_;
  std::map<std::uint64_t, std::unique_ptr<Job>> finished_;  ///< Waiting for their turn, by sequence.
  std::deque<std::unique_ptr<Job>> finished_pending_;
  bool has_writer_ = false;  ///< A worker has taken on the writing of finished jobs.
  bool writing_ = false;     ///< It is inside a sink.
  bool sealing_ = false;     ///< It must stay out of the sinks.

  OpenEpoch open_;
  bool committing_ = false;
  bool commit_leads_on_ = false;
  std::uint64_t epochs_sealed_ = 0;
  std::uint64_t epochs_committed_ = 0;
  Latencies latencies_;
  RunProgress progress_;
  Report report_;
};

}  // namespace

Thresholds Pipeline::thresholds_in_force() const {
  Thresholds in_force = thresholds;
  if (!source || (source->is_endless() && !pause_was_asked_for)) in_force.pause.reset();
  return in_force;
}

bool Pipeline::pauses_in_place() const { return source && source->is_endless() && !source->is_one_shot(); }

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
