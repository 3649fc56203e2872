#include "simulation/scenario.hpp"

#include "runner/exceptions.hpp"
#include "simulation/invariants.hpp"
#include "simulation/pipeline.hpp"
#include "simulation/sqlite_on_disk.hpp"
#include "store/sql/letter_changes.hpp"
#include "store/sql/letter_reading.hpp"
#include "store/sql/replays.hpp"
#include "triage/verify.hpp"

#include <thread>
#include <utility>

namespace bycatch::simulation {
namespace {

using namespace std::chrono_literals;

constexpr const char* state_folder = "/simulated/state";

class Scenario {
 public:
  explicit Scenario(const Script& script) : machine_(script.seed, script.sabotage, script.traces) {}

  Story play(const std::vector<Mishaps>& lives) {
    for (const Mishaps& mishaps : lives) live(mishaps);
    world_.faults_go_on = false;
    if (const Report last = live({.power_fails = true}); last.state == RunState::finished) {
      check_end();
    } else if (!last.error) {
      machine_.violate("the last run did not finish");
    }
    return {std::move(machine_.violations), machine_.history(), std::move(events_)};
  }

  std::vector<Mishaps> draw_lives() {
    std::vector<Mishaps> lives(1 + dice_.below(4));
    for (Mishaps& mishaps : lives) {
      mishaps.aims = dice_.one_in(2);
      const auto any_call = [&] { return mishaps.aims ? dice_.skewed(4, 6) : dice_.skewed(7, 10); };
      if (dice_.one_in(3)) mishaps.error_at = any_call();
      // After an error, the kill comes while the run is giving up.
      if (mishaps.error_at ? dice_.one_in(2) : !dice_.one_in(8))
        mishaps.kill_at = mishaps.error_at ? *mishaps.error_at + dice_.skewed(1, mishaps.aims ? 2 : 6) : any_call();
      mishaps.disk_fills = dice_.one_in(3);
      mishaps.power_fails = dice_.one_in(2);
      mishaps.ends_in_a_command = dice_.one_in(6);
    }
    return lives;
  }

 private:
  void count(const char* event, bool happened = true) { events_[event] += happened ? 1 : 0; }

  /// Only a simulated fault may make anything fail.
  void excuse(const Error& error) {
    machine_.note("error", error.message);
    if (!machine_.had_mishap()) machine_.violate("needs repair by hand: " + error.message);
  }

  Report live(const Mishaps& mishaps) {
    machine_.note("START", "");
    machine_.begin_life(mishaps);
    machine_.scheduler.time_of_day_offset = 480'000h + (dice_.one_in(4) ? dice_.up_to(48h) - 24h : 0s);
    Report report;
    try {
      report = run_process();
    } catch (...) {
      report = {RunState::failed, current_fatal_error()};
    }
    if (report.error) excuse(*report.error);
    count("kills", machine_.is_dead());
    count("I/O errors", mishaps.error_at && machine_.calls() > *mishaps.error_at);
    count("full disks", mishaps.error_at && machine_.calls() > *mishaps.error_at && mishaps.disk_fills);
    count("commits with no reply", world_.commit_under_way.has_value());
    count("outages", std::exchange(world_.down_until, 0s) > 0s);
    count("power cuts", mishaps.power_fails);
    if (mishaps.power_fails) disk_.cut_power();
    if (mishaps.ends_in_a_command) discard_with_no_run();
    return report;
  }

  /// What a command says that it did must outlast a power cut, whatever state the run left.
  void discard_with_no_run() {
    machine_.begin_life({});
    const StateFolder folder(disk_, state_folder);
    const auto at_rest = [&] {
      return sql::select_letters(*folder.connect(), {.letters = sql::Scope::Letters::at_rest});
    };
    try {
      if (!folder.connect() || sql::discard_letters(*folder.connect(), at_rest(), Clock().now()) == 0) return;
      count("discards with no run");
      const Ledger told = folder.open_to_read()->status(0).ledger;
      disk_.cut_power();
      const auto store = folder.open_to_read();
      if (!store || store->status(0).ledger != told) machine_.violate("lost: a discard");
    } catch (...) {
      excuse(current_fatal_error());
    }
  }

  /// As the host does it: an update is a drain, and a new engine on the same open source.
  Report run_process() {
    StateFolder folder(disk_, state_folder);
    folder.lock();
    Clock clock;
    Pipeline pipeline = make_pipeline(world_);
    const auto store = folder.open_to_write(pipeline.name, clock);
    const Context context{.files = &disk_, .state_dir = state_folder, .notify = [this](const std::string& text) {
                            machine_.note("notice", text);
                          }};
    Controls controls;
    Surroundings around{.store = *store,
                        .clock = clock,
                        .context = context,
                        .controls = &controls,
                        .commit_interval = 5ms + dice_.up_to(150ms)};
    std::jthread operator_thread;
    if (world_.faults_go_on && !dice_.one_in(3)) operator_thread = std::jthread([&] { operate(folder, controls); });
    for (;;) {
      Report report = run_pipeline(pipeline, around);
      count("runs that left pending records", report.ledger.pending > 0);
      if (report.state != RunState::drained || !controls.begin_update()) return report;
      count("updates");
      world_.is_updated = true;
      std::shared_ptr<Source> source = pipeline.source;
      pipeline = make_pipeline(world_);
      pipeline.source = std::move(source);
      around.so_far = std::move(report);
      around.source_is_open = true;
    }
  }

  void operate(const StateFolder& folder, Controls& controls) {
    try {
      std::unique_ptr<sql::Database> database;
      for (std::int64_t left = 1 + dice_.below(4); left > 0; --left) {
        std::this_thread::sleep_for(dice_.up_to(200ms));
        if (dice_.one_in(3)) {
          steer(controls);
        } else if (dice_.one_in(8)) {
          verify(folder);
        } else {
          if (!database) database = folder.connect();
          triage(*database);
        }
      }
    } catch (...) {
      excuse(current_fatal_error());
    }
  }

  void steer(Controls& controls) {
    if (dice_.one_in(4)) {
      count("pauses");
      controls.pause({"by the operator"});
      std::this_thread::sleep_for(dice_.up_to(400ms));
      controls.resume();
    } else {
      using enum Controls::Stop;
      controls.stop(dice_.one_in(3) ? (dice_.one_in(2) ? drain : cancel) : update);
    }
  }

  void triage(sql::Database& database) {
    LetterSet letters = sql::select_letters(database, {.letters = sql::Scope::Letters::at_rest});
    if (dice_.one_in(4)) {
      for (auto& [block, bits] : letters) bits &= dice_.next();
      count("discards", sql::discard_letters(database, letters, Clock().now()) > 0);
    } else if (!letters.empty()) {
      had_replays_ = true;
      count("replays");
      sql::queue_replay(database, letters, {.gap = dice_.one_in(2) ? 10ms : 0ms});
    }
    if (!dice_.one_in(5)) return;
    std::this_thread::sleep_for(dice_.up_to(150ms));
    sql::cancel_replays(database);
  }

  void verify(const StateFolder& folder) {
    for (const Finding& finding : triage::verify(make_pipeline(world_), {}, folder, disk_).findings) {
      if (finding.weight != Finding::Weight::note) excuse({.message = "verify: " + finding.message});
    }
  }

  void check_end() {
    try {
      const StateFolder folder(disk_, state_folder);
      if (!folder.open_to_read()) return machine_.violate("lost: the store");
      check_outcomes(world_, disk_, folder, had_replays_);
      verify(folder);
    } catch (...) {
      excuse(current_fatal_error());
    }
  }

  Machine machine_;
  Dice& dice_ = machine_.dice;
  Disk disk_{machine_};
  SqliteOnDisk sqlite_{disk_};
  World world_{machine_};
  bool had_replays_ = false;
  std::map<std::string, std::int64_t> events_;
};

}  // namespace

Story play(const Script& script) {
  Scenario scenario(script);
  return scenario.play(script.lives ? *script.lives : scenario.draw_lives());
}

}  // namespace bycatch::simulation
