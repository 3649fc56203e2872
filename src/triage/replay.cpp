#include "triage/replay.hpp"

#include "core/calendar.hpp"
#include "host/switchboard.hpp"
#include "store/sql/ledger_rows.hpp"
#include "triage/summaries.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace bycatch::triage {
namespace {

using namespace std::chrono_literals;

std::string text_of(const Filter& filter, std::string since) {
  const Selection& selection = filter.selection;
  if (since.empty() && selection.since) since = format_utc(*selection.since);
  return fmt::format("ids {}\ngroup {}\nstep {}\ncategory {}\nsince {}\nlimit {}\nafter {}\nwhere {}",
                     fmt::join(selection.ids, " "), selection.group.value_or(""), selection.step.value_or(""),
                     selection.category.value_or(""), since, selection.limit.value_or(-1), filter.after_id,
                     filter.where);
}

sql::ReplayProgress sum_of(sql::Database& database, const std::vector<std::int64_t>& replays) {
  sql::ReplayProgress sum;
  for (const std::int64_t id : replays) {
    const sql::ReplayProgress one = sql::replay_progress(database, id);
    sum = {sum.chosen + one.chosen, sum.queued + one.queued, sum.unsettled + one.unsettled, sum.fixed + one.fixed,
           sum.too_large + one.too_large};
  }
  return sum;
}

/// False if it was refused because another process runs the pipeline.
bool unless_running(const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const Exception& exception) {
    if (exception.error().type != "already_running") throw;
    return false;
  }
}

bool try_lock(StateFolder& folder) {
  return unless_running([&] { folder.lock(); });
}

/// What `status` says of the last run, which a replay on its own is not.
struct LastRun {
  sql::Status status;
  sql::Mailbox::Notices notices;

  static std::optional<LastRun> of(const StateFolder& folder) {
    const auto store = folder.open_to_read();
    if (!store || store->load().epoch.number == 0) return std::nullopt;
    sql::Mailbox::Notices all = folder.mailbox()->notices();
    LastRun last{store->status(0), {}};
    for (const char* name : {host::reason_notice, host::whole_reason_notice, host::unread_notice, host::hash_notice})
      last.notices[name] = all[name];
    return last;
  }
  void restore(Desk& desk) const {
    sql::save_last_run(desk.database(), status.state, status.this_run);
    desk.folder().mailbox()->put_up(notices);
  }
};

/// Needs the lock. Letters in a prepared epoch may have been written, so they are left to the next run.
/// False if a copy on another machine came first.
bool give_back_cancelled(Desk& desk, const StateFolder& folder) {
  Clock clock;
  const std::unique_ptr<sql::SqlStore> store = folder.open_to_write(desk.pipeline_name(), clock);
  if (!unless_running([&] { store->claim(nullptr); })) return false;
  const std::int64_t after_id = store->last_undecided_letter();
  for (const std::int64_t id : sql::cancelled_replays(desk.database())) sql::give_back(desk.database(), id, after_id);
  store->release();
  return true;
}

class Replay {
 public:
  Replay(Desk& desk, const ReplayOptions& options)
      : desk_(desk), options_(options), drain_(options.drain != nullptr ? *options.drain : own_drain_) {}

  Replayed run(const Filter& filter) {
    queue(filter);
    for (bool is_done = false; !is_done;) is_done = progress().unsettled == 0 || !wait_for_running_copy() || run_here();
    result_.letters = progress();
    if (result_.letters.unsettled > 0 && result_.end == Replayed::End::finished) result_.end = Replayed::End::stopped;
    const LetterSet failed = sql::failed_again(desk_.database(), id_);
    result_.failed = count_of(failed);
    for (const Group& group : groups_of(desk_, failed))
      result_.failures.push_back(
          {group.example.failed.cause, group.count, group.example.id, group.example.failed.message});
    return result_;
  }

 private:
  sql::ReplayProgress progress() { return sql::replay_progress(desk_.database(), id_); }

  const Pipeline& pipeline() {
    if (!pipeline_) {
      pipeline_ = options_.load();
      pipeline_->source = nullptr;
      if (const auto store = desk_.folder().open_to_read()) store->check_owner(pipeline_->name);
    }
    return *pipeline_;
  }

  void queue(const Filter& filter) {
    const std::optional<std::string> running = running_config(desk_);
    if (running && options_.is_current && !options_.is_current(*running))
      fatal(stale_steps, "the running pipeline has other steps than the file has now, so nothing was replayed");
    const sql::ReplayTerms terms{
        .selection = text_of(filter, options_.since_text),
        .gap = options_.rate > 0 ? std::chrono::ceil<Duration>(1s / options_.rate) : Duration(),
        .max_bytes = running ? sql::saved_record_limit(desk_.database()).value_or(Limits().record_bytes)
                             : pipeline().limits.record_bytes};
    const std::optional<std::int64_t> unfinished = sql::resume_replay(desk_.database(), terms);
    result_.was_resumed = unfinished.has_value();
    id_ = unfinished ? *unfinished
                     : sql::queue_replay(desk_.database(), desk_.select(filter, Desk::Letters::at_rest), terms);
  }

  /// Returns whether work is left that no running copy will do.
  bool wait_for_running_copy() {
    const std::unique_ptr<sql::Mailbox> mailbox = desk_.folder().mailbox();
    std::string told;
    for (; desk_.folder().is_locked_by_another(); std::this_thread::sleep_for(25ms)) {
      const sql::ReplayProgress now = progress();
      options_.on_progress(now);
      if (now.unsettled == 0 || drain_) return false;
      sql::Mailbox::Notices notices = mailbox->notices();
      const std::string& reason = notices[host::reason_notice];
      if (notices[host::activity_notice] == name_of(Vitals::Activity::paused)) {
        result_.end = Replayed::End::paused;
        result_.error = Error{Category::fatal, "paused", reason};
        return false;
      }
      if (notices[host::activity_notice] == name_of(Vitals::Activity::waiting) && std::exchange(told, reason) != reason)
        desk_.options().notify("the running pipeline waits: " + reason);
    }
    return !drain_ && progress().unsettled > 0;
  }

  /// Returns false if another process took the lock first.
  bool run_here() {
    StateFolder folder(desk_.files(), desk_.folder().address());
    const Pipeline& steps = pipeline();
    if (!try_lock(folder)) return false;
    const std::optional<LastRun> last_run = LastRun::of(folder);
    // The engine would go on until no record at all is pending, however long their retries take. Records that only
    // waited for a replayed letter's key may still flow.
    Clock clock;
    Ledger last_counts;
    Duration moved_at = clock.steady();
    const auto stop_when_settled = [&](const RunProgress& run) {
      const sql::ReplayProgress now = progress();
      options_.on_progress(now);
      if (std::exchange(last_counts, run.this_run) != run.this_run || now.unsettled > 0) moved_at = clock.steady();
      if (clock.steady() - moved_at > 500ms) drain_ = true;
    };
    desk_.disconnect();
    const Report report = host::run(steps, {.folder = folder,
                                            .files = desk_.files(),
                                            .notify = desk_.options().notify,
                                            .supervise = options_.supervise,
                                            .drain = &drain_,
                                            .cancel = options_.cancel,
                                            .on_progress = stop_when_settled});
    if (report.error && report.error->type == "already_running") return false;
    // A failure is news, and `status --reveal` is where its whole message is read.
    if (last_run && report.state != RunState::failed) last_run->restore(desk_);
    result_.error = report.error;
    if (report.state == RunState::paused) result_.end = Replayed::End::paused;
    if (report.state == RunState::failed) result_.end = Replayed::End::failed;
    result_.other_pending = sql::total_ledger(desk_.database()).pending - progress().unsettled;
    return true;
  }

  Desk& desk_;
  const ReplayOptions& options_;
  std::atomic<bool> own_drain_ = false;
  std::atomic<bool>& drain_;
  std::optional<Pipeline> pipeline_;
  std::int64_t id_ = 0;
  Replayed result_;
};

}  // namespace

Replayed replay(Desk& desk, const Filter& filter, const ReplayOptions& options) {
  return Replay(desk, options).run(filter);
}

Cancelled cancel_replays(Desk& desk) {
  const std::vector<std::int64_t> ids = sql::unfinished_replays(desk.database());
  if (ids.empty()) return {};
  const std::int64_t chosen = sum_of(desk.database(), ids).chosen;
  sql::cancel_replays(desk.database());
  Clock clock;
  // A running copy looks ten times a second. The wait is longer only while a step holds letters that it has taken.
  for (const Duration start = clock.steady();
       !sql::cancelled_replays(desk.database()).empty() && clock.steady() - start < 5s;
       std::this_thread::sleep_for(25ms)) {
    StateFolder folder(desk.files(), desk.folder().address());
    if (folder.is_locked_by_another() || !try_lock(folder)) continue;
    if (give_back_cancelled(desk, folder)) break;
  }
  const sql::ReplayProgress left = sum_of(desk.database(), ids);
  return {chosen - left.chosen, left.unsettled};
}

sql::ReplayProgress unfinished_letters(sql::Database& database) {
  return sum_of(database, sql::unfinished_replays(database));
}

std::int64_t count_replaying(Desk& desk, Filter filter) {
  if (sql::unfinished_replays(desk.database()).empty()) return 0;
  filter.selection.limit.reset();
  return count_of(desk.select(filter, Desk::Letters::replaying));
}

std::optional<std::string> running_config(Desk& desk) {
  if (!desk.folder().is_locked_by_another() || !desk.folder().connect()) return std::nullopt;
  return desk.folder().mailbox()->notices()[host::hash_notice];
}

}  // namespace bycatch::triage
