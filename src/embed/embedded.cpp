#include "embed/embedded.hpp"

#include "core/random_id.hpp"
#include "engine/agenda.hpp"
#include "engine/memory_store.hpp"

namespace bycatch {

using namespace std::chrono_literals;

class Embedded::Outputs final : public Rows {
 public:
  Result<> add(void* value, const ValueType& type, bool may_move) override {
    return add_for({}, value, type, may_move);
  }
  Result<> add_for(const Record& record, void* value, const ValueType& /*type*/, bool /*may_move*/) override {
    work->take_output(record.position, value);
    return {};
  }
  void clear() override {}

  Work* work = nullptr;
};

Embedded::Embedded(Chain chain, bool expects_more, const Limits& limits)
    : chain_(std::move(chain)),
      sizing_(chain_, 1, limits),
      crew_{{chain_, clock_, expects_more}},
      runner_(chain_, clock_, &crew_),
      outputs_(new Outputs) {
  outcome_.outputs.push_back({std::unique_ptr<Rows>(outputs_)});
  // It goes into each idempotency key, which no other worker may share.
  crew_.store_id = random_id();
  // The call must wait for its slowest record in any case.
  crew_.patience = Batch::Patience::endless;
  crew_.review_patience = [this] { look_for_interruption(); };
  runner_.open();
}

void Embedded::look_for_interruption() noexcept {
  if (outputs_->work == nullptr || interruption_ || clock_.steady() < next_look_) return;
  next_look_ = clock_.steady() + 100ms;
  try {
    outputs_->work->wait({});
  } catch (...) {
    interruption_ = std::current_exception();
    crew_.patience = Batch::Patience::none;
  }
}

void Embedded::run(Work& work) {
  using Kind = Agenda::Choice::Kind;
  outputs_->work = &work;
  MemoryStore pending([&](detail::Failed&& failed) { work.take_dead(std::move(failed)); });
  bool may_extend = true;
  for (Agenda agenda(true); !agenda.is_empty();) {
    const Circuits::View circuits = crew_.circuits.view();
    if (!circuits.outages.empty() && circuits.outages.front().is_over_limit)
      fatal("outage", circuits.outages.front().text());
    const Time now = clock_.steady_now();
    if (may_extend && agenda.source_has_ended()) {
      may_extend = work.extend();
      if (may_extend) agenda.note_source(Source::Status::more, now);
    }
    const Agenda::Choice choice = agenda.choose(now, circuits, {});
    if (choice.kind == Kind::drop_suspicions) {
      crew_.circuits.drop_suspicions();
    } else if (choice.kind == Kind::wait) {
      work.wait(std::min<Duration>(choice.wait, 100ms));
    } else {
      // No other thread sends while a chunk waits for its last reply, so this one takes all that the engine's would.
      chunk_.reset(choice.max_records, sizing_.waits() ? sizing_.queue_bytes() : Chunk::usual_bytes);
      choice.kind == Kind::lane
          ? pending.take_due(choice.lane, now, chunk_)
          : agenda.note_source(work.fill(chunk_) ? Source::Status::more : Source::Status::end, now);
      const Duration start = clock_.steady();
      runner_.run(chunk_, outcome_, {choice.probes});
      if (interruption_) std::rethrow_exception(interruption_);
      if (choice.probes == 0) sizing_.note(chunk_.records().size(), clock_.steady() - start);
      Epoch epoch;
      epoch.failures.push_back(std::move(outcome_.failures));
      pending.commit(epoch);
      for (const Lane lane : {Lane::retry, Lane::untried}) agenda.note_due(lane, pending.next_due(lane));
    }
  }
  outputs_->work = nullptr;
}

}  // namespace bycatch
