#include "triage/forward/forwarder.hpp"

#include "core/backoff.hpp"
#include "host/disclosure.hpp"
#include "runner/exceptions.hpp"
#include "steps/decode.hpp"
#include "triage/forward/forward_store.hpp"

#include <fmt/format.h>

namespace bycatch::triage {
namespace {

using namespace std::chrono_literals;

/// A run that is over waits this long for a target that takes nothing.
constexpr Duration patience = 3s;
constexpr const char* output_name = "target";

Pipeline pipeline_for(const ForwardTarget& target, std::shared_ptr<Source> source) {
  Pipeline pipeline{.name = target.name,
                    .source = std::move(source),
                    .chain = {.steps = {steps::decode_json({})},
                              .outputs = {output_of(*target.sink, output_name)},
                              .retry = target.retry},
                    .sinks = {target.sink},
                    .thresholds = {.warn = {}, .alert = {}, .pause = {}},
                    .threads = 1};
  // A copy is never given up for a fault that may pass.
  pipeline.chain.retry.attempts = INT32_MAX;
  return pipeline;
}

}  // namespace

Forwarder::Forwarder(ForwardTarget target, const Context& context, StateAddress state)
    : target_(std::move(target)), context_(context), state_(std::move(state)) {
  context_.notify = [notify = context.notify, name = target_.name](const std::string& text) {
    notify(fmt::format("forwarding to {}: {}", name, text));
  };
  thread_ = std::jthread([this] { work(); });
}

Forwarder::~Forwarder() { stop(); }

void Forwarder::stop() {
  controls_.stop(Controls::Stop::cancel);
  last_call();
  thread_ = {};
}

void Forwarder::last_call() {
  const std::scoped_lock lock(mutex_);
  is_last_call_ = true;
  changed_.notify_all();
}

void Forwarder::finish(const std::function<bool()>& may_wait) {
  std::unique_lock lock(mutex_);
  std::int64_t delivered = delivered_;
  for (Duration moved_at = clock_.steady(); !end_ && clock_.steady() - moved_at < patience && may_wait();) {
    changed_.wait_for(lock, 100ms);
    if (std::exchange(delivered, delivered_) != delivered_) moved_at = clock_.steady();
  }
  lock.unlock();
  stop();
  if (end_ != Attempt::caught_up) context_.notify("the copies that it still lacks follow in the next run");
}

void Forwarder::work() {
  for (int failures = 0;;) {
    const bool is_last = is_last_call_;
    const Attempt result = attempt();
    std::unique_lock lock(mutex_);
    if (result == Attempt::more) continue;
    if (result != Attempt::failed || is_last) {
      end_ = result;
      changed_.notify_all();
      return;
    }
    changed_.wait_for(lock, backoff(target_.retry, ++failures, 0), [&] { return is_last_call_.load(); });
  }
}

Forwarder::Attempt Forwarder::attempt() {
  if (controls_.stop_wanted() != Controls::Stop::none) return Attempt::stopped;
  std::string error;
  try {
    // The engine uses its source and its store from different threads.
    Desk source_desk(*context_.files, state_, {});
    Desk store_desk(*context_.files, state_, {.notify = context_.notify});
    ForwardStore store(store_desk, target_);
    const Report report =
        run_pipeline(pipeline_for(target_, std::make_shared<CopySource>(source_desk, target_, is_last_call_)),
                     {.store = store,
                      .clock = clock_,
                      .context = context_,
                      .controls = &controls_,
                      .on_progress = [&](const RunProgress& progress) { delivered_ = progress.this_run.written; }});
    if (report.state == RunState::finished) return store.owes_copies() ? Attempt::more : Attempt::caught_up;
    if (!report.error) return Attempt::stopped;
    error = host::without_values(*report.error);
  } catch (...) {
    error = host::without_values(current_fatal_error());
  }
  if (std::exchange(last_error_, error) != error) context_.notify(error);
  return Attempt::failed;
}

std::vector<Sink::Removal> plan_forward_removals(const std::vector<ForwardTarget>& targets, const Context& context,
                                                 StateAddress state) {
  std::vector<Sink::Removal> removals;
  Desk desk(*context.files, std::move(state), {});
  for (const ForwardTarget& target : targets) {
    Epoch last = sql::load_forward(desk.database(), target.name).committed;
    if (auto removal = target.sink->plan_removal(context, last.sink_states[output_name]))
      removals.push_back(std::move(*removal));
  }
  return removals;
}

}  // namespace bycatch::triage
