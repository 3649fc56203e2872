// Running a plan. Both ways use the one engine, with another store.

#include "config/pipeline_file.hpp"
#include "engine/memory_store.hpp"
#include "host/host.hpp"
#include "library/list_sink.hpp"
#include "library/memory_source.hpp"
#include "store/letter.hpp"

#include <bycatch/error_handler.hpp>

#include <cstdio>
#include <random>

namespace bycatch::detail {
namespace {

template <class Options>
Pipeline pipeline_of(const Plan::Parts& parts, std::shared_ptr<Sink> sink, const Options& options) {
  if (!sink) fatal(usage_error, "the sink is null");
  for (ErrorHandler* handler : parts.handlers) handler->add({});
  Pipeline pipeline{.source = parts.source, .chain = parts.chain, .sinks = {std::move(sink)}, .limits = options.limits};
  pipeline.threads = parts.needs_one_thread ? 1 : options.threads;
  Chain& chain = pipeline.chain;
  chain.retry = options.retry;
  chain.seed = std::random_device()();
  for (const Plan::ErrorRule& rule : parts.rules)
    chain.rules.push_back({type_name(*rule.type), rule.matches_current_exception, rule.category});
  return pipeline;
}

FailureCounts failure_counts(const Chain& chain, const Report& report) {
  FailureCounts counts(report.dead_by_step.begin(), report.dead_by_step.end());
  for (const Step& step : chain.steps) counts.try_emplace(step.name);
  for (const Step& output : chain.outputs) counts.try_emplace(output.name);
  return counts;
}

void report_committed(const Plan::Parts& parts, const Epoch& epoch) {
  std::vector<Failure> failures;
  for (const auto& list : epoch.failures) {
    for (Failed failed : list) {
      if (failed.rare().due_at) continue;
      // The bytes of a record that ran again may be in the store, which a failure can outlive.
      if (failed.rare().blob && (failed.retry_count > 0 || failed.rare().letter_id != 0))
        replace_record(failed, record_bytes(failed));
      failures.emplace_back(std::move(failed));
    }
  }
  for (ErrorHandler* handler : parts.handlers) handler->add(failures);
}

}  // namespace

void Plan::collect(const ListType& type, void* outputs, const CollectOptions& options, Gathered& result) const {
  Pipeline pipeline = pipeline_of(*parts_, list_sink(type, outputs), options);
  pipeline.thresholds = {.warn = {}, .alert = {}, .pause = {}};
  if (!pipeline.source) pipeline.source = index_source(*parts_, pipeline.chain);
  for (const TaggedOutput& tag : parts_->tags) {
    const std::shared_ptr<void> list(tag.list->create(), tag.list->destroy);
    pipeline.sinks.push_back(list_sink(*tag.list, list.get()));
    result.tagged_[tag.name] = {tag.list->element, list};
  }

  MemoryStore store([&](Failed&& failed) { result.failures.emplace_back(std::move(failed)); });
  Clock clock;
  FileSystem files;
  const Context context{.files = &files, .limits = options.limits};
  // Nothing here is durable, so the source must not forget what it gave.
  const Report report =
      run_pipeline(pipeline, {.store = store, .clock = clock, .context = context, .acknowledges = false});
  if (report.error) throw Exception(*report.error);
  result.ledger = report.ledger;
  result.failures_by_step = failure_counts(pipeline.chain, report);
  for (ErrorHandler* handler : parts_->handlers) handler->add(result.failures);
}

RunResult Plan::run(std::shared_ptr<Sink> sink, const RunOptions& options, const Selection* replay) const {
  if (!is_pipeline_name(options.name))
    fatal(usage_error, "a durable run needs `name`, of letters, digits, `_`, `-` and `.`");
  Pipeline pipeline = pipeline_of(*parts_, std::move(sink), options);
  pipeline.name = options.name;
  pipeline.thresholds = options.thresholds.value_or(Thresholds());
  pipeline.pause_was_asked_for = options.thresholds.has_value();
  if (!pipeline.source) pipeline.source = encoded_source(*parts_);
  for (const TaggedOutput& tag : parts_->tags) {
    if (!tag.sink) fatal(usage_error, "in a durable run, the tag `" + tag.name + "` needs a sink");
    pipeline.sinks.push_back(tag.sink);
  }
  for (std::size_t index = 0; index < pipeline.sinks.size(); ++index) {
    Step& output = pipeline.chain.outputs[index];
    output = output_of(*pipeline.sinks[index], output.name);
  }
  if (options.supervise && !parts_->handlers.empty())
    fatal(usage_error, "an error handler cannot hear from a supervised run, which is another process");
  if (replay != nullptr) pipeline.source = nullptr;
  config::load_companions(options.settings, config::Registry::built_in(), pipeline);

  FileSystem files;
  StateFolder folder(files, StateAddress{options.state_dir.empty() ? ".bycatch/" + options.name : options.state_dir,
                                         options.store_url, options.name});
  if (replay != nullptr && !folder.has_store())
    fatal(usage_error, "there is nothing to replay: " + folder.path() + " holds no state");
  folder.lock(pipeline.source && pipeline.source->membership() != nullptr);
  host::Options hosting{folder, files, options.log, options.supervise, options.drain};
  if (!options.log) {
    hosting.notify = [&](const std::string& text) { std::fputs((options.name + ": " + text + "\n").c_str(), stderr); };
  }
  if (!parts_->handlers.empty()) hosting.on_committed = [&](const Epoch& epoch) { report_committed(*parts_, epoch); };
  if (replay != nullptr) {
    hosting.before_start = [&](sql::SqlStore& store) { store.requeue(*replay, options.limits.record_bytes); };
  }

  const Report report = host::run(pipeline, hosting);
  if (report.state == RunState::failed) throw Exception(*report.error);
  if (report.state == RunState::paused) hosting.notify("paused: " + report.error->message);
  return {report.state, report.ledger, report.this_run, failure_counts(pipeline.chain, report)};
}

}  // namespace bycatch::detail
