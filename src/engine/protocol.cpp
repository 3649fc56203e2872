#include "engine/protocol.hpp"

#include <algorithm>

namespace bycatch {
namespace {

Duration longest_wait(const Chain& chain) {
  Duration longest{};
  for (std::size_t stage = 0; stage < chain.stage_count(); ++stage)
    longest = std::max(longest, chain.stage(stage).retry.over(chain.retry).max);
  return longest;
}

}  // namespace

Protocol::Protocol(const Pipeline& pipeline, const Surroundings& surroundings)
    : pipeline_(pipeline), around_(surroundings), store_(surroundings.store) {}

Snapshot Protocol::recover() {
  for (const auto& sink : pipeline_.sinks) {
    if (sink->transaction() == nullptr) continue;
    if (transaction_ != nullptr) fatal(usage_error, "a pipeline can have only one transactional sink");
    transaction_ = sink->transaction();
  }
  const std::vector<std::string> displaced = store_.claim(around_.assignment);
  last_ = store_.load().epoch;
  while (std::optional<Epoch> epoch = store_.prepared()) settle(*epoch);
  for (const std::string& writer : displaced) {
    if (transaction_ != nullptr) transaction_->fence({last_.store, 0, writer});
  }
  const Snapshot snapshot = store_.load();
  last_ = snapshot.epoch;
  if (transaction_ != nullptr) transaction_->begin(last_);

  // The source goes first: when the input is missing or refused, the output is not touched.
  if (pipeline_.source && !around_.source_is_open) pipeline_.source->open(around_.context, snapshot.checkpoints);
  Epoch opening{.number = ++last_.number, .this_run = around_.so_far ? snapshot.this_run : Ledger()};
  for (std::size_t index = 0; index < pipeline_.sinks.size(); ++index) {
    const std::string& name = pipeline_.chain.outputs[index].name;
    const auto saved = snapshot.sink_states.find(name);
    opening.sink_states[name] = pipeline_.sinks[index]->open(
        around_.context, saved != snapshot.sink_states.end() ? std::optional(saved->second) : std::nullopt);
  }
  store_.commit(opening);
  store_.begin_run(around_.clock.steady_now() + longest_wait(pipeline_.chain), pipeline_.chain.order.has_value());
  if (around_.before_start) around_.before_start();
  return store_.load();
}

void Protocol::settle(Epoch& epoch) {
  if (transaction_ == nullptr) {
    fatal("undecided_epoch",
          "the last run stopped in a commit that only its transactional sink can settle; "
          "run once more with that sink");
  }
  if (transaction_->was_committed({last_.store, epoch.number, epoch.writer})) {
    store_.commit(epoch);
  } else {
    store_.abandon_prepared();
  }
}

void Protocol::seal(Epoch& epoch) {
  epoch.number = ++last_.number;
  epoch.may_repeat = pipeline_.source && pipeline_.source->redelivers();
  for (std::size_t index = 0; index < pipeline_.sinks.size(); ++index) {
    epoch.sink_states[pipeline_.chain.outputs[index].name] =
        pipeline_.sinks[index]->seal(epoch.state != RunState::running);
  }
}

void Protocol::commit(Epoch& epoch) {
  if (!std::ranges::all_of(epoch.ledgers, [](const auto& entry) { return entry.second.balances(); })) {
    fatal("internal", "the ledger does not balance, so nothing more was committed; this is a bug");
  }
  if (pipeline_.source) pipeline_.source->sync();
  for (const auto& sink : pipeline_.sinks) sink->sync();
  const std::scoped_lock lock(store_mutex_);
  if (transaction_ != nullptr) {
    store_.prepare(epoch);
    transaction_->commit({last_.store, epoch.number, last_.writer});
  }
  store_.commit(epoch);
  for (const auto& sink : pipeline_.sinks) sink->committed();
  if (around_.on_committed) around_.on_committed(epoch);
}

}  // namespace bycatch
