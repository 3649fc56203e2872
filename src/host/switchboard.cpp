#include "host/switchboard.hpp"

#include "core/sleep.hpp"
#include "host/disclosure.hpp"
#include "runner/exceptions.hpp"

#include <utility>

namespace bycatch::host {
namespace {

constexpr Duration round_time = std::chrono::milliseconds(50);
/// The unread input changes all the time, and is put up only this often.
constexpr unsigned rounds_per_backlog = 20;

// For the process that follows a crash.
constexpr const char* pause_notice = "pause";
constexpr const char* error_rate_notice = "pause_is_for_error_rate";
constexpr const char* update_notice = "update";

void restore_pause(sql::Mailbox::Notices& notices, Controls& controls) {
  if (!notices[pause_notice].empty()) controls.pause({notices[pause_notice], !notices[error_rate_notice].empty()});
}

std::string unread_of(const Vitals& vitals) {
  return vitals.source.total == 0
             ? ""
             : std::to_string(vitals.source.total - std::min(vitals.source.done, vitals.source.total));
}

}  // namespace

Switchboard::Switchboard(Pipeline& pipeline, const Options& options, Controls& controls, crash::Lifeline* lifeline,
                         bool is_restart)
    : options_(options),
      controls_(controls),
      lifeline_(lifeline),
      source_hash_(pipeline.source_hash),
      mailbox_(options.folder.own_mailbox()) {
  if (is_restart) {
    sql::Mailbox::Notices left = mailbox_->notices();
    restore_pause(left, controls_);
    if (!left[update_notice].empty()) pipeline = options.load_update(left[update_notice]);
  } else {
    mailbox_->clear();
    mailbox_->put_up({{hash_notice, pipeline.config_hash}});
    for (sql::Mailbox::Running& copy : mailbox_->copies()) restore_pause(copy.notices, controls_);
  }
  relay_stops();
  thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
}

void Switchboard::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  bool has_complained = false;
  while (sleep_unless_stopped(stop, round_time, lock)) {
    relay_stops();
    try {
      while (const auto request = mailbox_->next_after(last_request_)) {
        carry_out(*request);
        last_request_ = request->id;
      }
      put_up_vitals();
    } catch (...) {
      // A server that crashed may have lost the last notices.
      shown_.clear();
      // If the store is really broken, the next commit stops the run.
      if (!std::exchange(has_complained, true)) options_.notify("commands may go unheard: " + current_error().message);
    }
  }
}

void Switchboard::relay_stops() {
  if (options_.cancel != nullptr && *options_.cancel) controls_.stop(Controls::Stop::cancel);
  if (lifeline_ == nullptr) return;
  controls_.stop(static_cast<Controls::Stop>(lifeline_->stop.load()));
  const Controls::Stop wanted = controls_.stop_wanted();
  if (wanted >= Controls::Stop::drain) lifeline_->stop = std::to_underlying(wanted);
}

void Switchboard::carry_out(const sql::Mailbox::Request& request) {
  try {
    if (request.kind == pause_request) {
      controls_.pause({"by `bycatch pause`"});
    } else if (request.kind == resume_request) {
      controls_.resume();
    } else if (request.kind == drain_request || request.kind == cancel_request) {
      controls_.stop(request.kind == drain_request ? Controls::Stop::drain : Controls::Stop::cancel);
    } else if (request.kind != update_request || !options_.load_update) {
      fatal(usage_error, "this pipeline does not take that request");
    } else if (update_) {
      fatal(usage_error, "another update is under way");
    } else {
      Pipeline next = options_.load_update(request.argument);
      if (next.source_hash != source_hash_) {
        fatal(usage_error,
              "an update cannot change `name`, `state_dir`, `store`, `source` or `limits`, or the file's folder; "
              "drain the pipeline and run it again");
      }
      update_ = {request, std::move(next)};
      controls_.stop(Controls::Stop::update);
      return;
    }
    // Whoever hears the answer must find no notice from before it.
    put_up_vitals();
    mailbox_->answer(request.id, std::nullopt);
  } catch (...) {
    mailbox_->answer(request.id, current_error().message);
  }
}

bool Switchboard::is_first_copy() {
  const std::scoped_lock lock(mutex_);
  try {
    const std::vector<sql::Mailbox::Running> copies = mailbox_->copies();
    return !copies.empty() && copies.front().is_own;
  } catch (const Exception&) {
    return true;
  }
}

Pipeline Switchboard::update() {
  const std::scoped_lock lock(mutex_);
  return update_.value().pipeline;
}

void Switchboard::answer_update(const std::optional<std::string>& refusal) {
  const std::scoped_lock lock(mutex_);
  const Update update = std::exchange(update_, {}).value();
  if (!refusal)
    mailbox_->put_up({{hash_notice, update.pipeline.config_hash}, {update_notice, update.request.argument}});
  mailbox_->answer(update.request.id, refusal);
  options_.notify(refusal ? "an update was refused: " + *refusal : "note: updated to " + update.pipeline.config_hash);
}

void Switchboard::put_up_vitals() {
  const Vitals vitals = controls_.vitals();
  const bool is_running = vitals.activity == Vitals::Activity::running;
  const Pause pause = controls_.pause_wanted().value_or(Pause());
  sql::Mailbox::Notices notices{
      {activity_notice, std::string(name_of(vitals.activity))},
      {reason_notice, vitals.reason},
      {lag_notice, std::to_string(vitals.lag)},
      {pause_notice, pause.reason},
      {error_rate_notice, pause.is_for_error_rate ? "yes" : ""},
      {unread_notice, ++rounds_ % rounds_per_backlog == 0 || !is_running ? unread_of(vitals) : shown_[unread_notice]}};
  if (notices == shown_) return;
  mailbox_->put_up(notices);
  shown_ = std::move(notices);
}

void Switchboard::close(const Report& report) {
  thread_ = {};
  try {
    mailbox_->put_up({{activity_notice, ""},
                      {reason_notice, report.error ? without_values(*report.error) : ""},
                      {whole_reason_notice, report.error ? report.error->message : ""},
                      {unread_notice, unread_of(controls_.vitals())},
                      {lag_notice, ""},
                      {update_notice, ""}});
  } catch (...) {
    // A full disk, say, is in the report already, and a store that is out of reach does not undo the run.
    if (report.state != RunState::failed && current_fatal_error().type != setback_error) throw;
  }
}

}  // namespace bycatch::host
