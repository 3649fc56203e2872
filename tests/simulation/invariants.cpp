#include "simulation/invariants.hpp"

#include "store/sql/letter_reading.hpp"

#include "simulation/pipeline.hpp"

#include <sstream>

namespace bycatch::simulation {
namespace {

bool is_bad(Fate fate) { return fate == Fate::invalid || fate == Fate::always_fails || fate == Fate::undecodable; }

class Outcomes {
 public:
  Outcomes(const World& world, bool had_replays)
      : world_(world), had_replays_(had_replays), counts_(world.inputs.size() * parts_per_record) {}

  void read_sinks(const Disk& disk) {
    for (const auto& [path, inode] : disk.files()) {
      if (!path.starts_with(output_folder)) continue;
      if (path.ends_with(".part")) violate("unpublished", path);
      if (!inode->cached.empty() && !inode->cached.ends_with('\n')) violate("torn", path);
      std::istringstream lines(inode->cached);
      for (std::string line; std::getline(lines, line);) read_line(path, line);
    }
    for (const std::int64_t part : world_.database.parts) note_written(part, Target::database);
    for (const auto& [part, keys] : world_.api_keys) {
      if (keys.size() > 1) violate("sent with several keys", part);
      ++counts_[part].sent;
    }
  }

  void read_letter(const Letter& letter) {
    if (letter.resolution && *letter.resolution != "discarded") return;
    ++(letter.resolution ? found_.discarded : found_.dead);
    const std::int64_t first = letter.failed.position * parts_per_record;
    const Input& input = world_.input_of(first);
    if (record_bytes(letter.failed) != input.bytes) violate("its letter has other bytes", first);
    const std::string& path = letter.failed.rare().path;
    const std::int64_t begin = first + (path.empty() ? 0 : std::stoll(path));
    const std::int64_t end = path.empty() ? first + std::ssize(input.parts) : begin + 1;
    for (std::int64_t part = begin; part < end; ++part) ++counts_[part].letters;

    const auto deserves = [](Fate fate) {
      return is_bad(fate) || fate == Fate::invalid_until_update || fate == Fate::refused_by_sink;
    };
    const bool is_just = letter.failed.cause->reason == "max_retries_exceeded"
                             ? input.passing_faults >= attempts_allowed
                             : deserves(path.empty() ? input.fate : world_.fate_of_part(begin));
    if (!is_just) violate("blamed with no cause", begin);
  }

  void check(const Ledger& ledger) {
    for (std::int64_t record = 0; record < std::ssize(world_.inputs); ++record) {
      for (std::int64_t index = 0; index < std::ssize(world_.inputs[record].parts); ++index)
        check_part(record * parts_per_record + index);
    }
    found_.read = std::ssize(world_.inputs);
    found_.split = ledger.split;
    if (found_ != ledger || !ledger.balances())
      violate("the ledger is wrong", ledger_json(ledger) + " should be " + ledger_json(found_));
  }

 private:
  struct Counts {
    int written = 0;
    int sent = 0;
    int letters = 0;
  };

  void violate(const std::string& what, const std::string& where) const { world_.machine.violate(what + ": " + where); }
  void violate(const std::string& what, std::int64_t part) const { violate(what, "part " + std::to_string(part)); }

  void read_line(const std::string& path, const std::string& line) {
    const std::int64_t part = line.starts_with("{\"id\":") ? std::strtoll(&line[6], nullptr, 10) : -1;
    if (part < 0 || part >= std::ssize(counts_) || !line.ends_with('}') || !world_.input_of(part).bytes.contains(line))
      return violate("torn", path);
    note_written(part, path.contains("rolled") ? Target::rolled_files : Target::file);
  }

  void note_written(std::int64_t part, Target target) {
    ++counts_[part].written;
    const Input& input = world_.input_of(part);
    if (world_.targets[input.parts[part % parts_per_record].output] != target) violate("in the wrong sink", part);
    // A replayed letter comes after the later records of its key.
    if (!world_.keeps_order || had_replays_) return;
    std::int64_t& latest = latest_[{target, input.key}];
    if (part / parts_per_record < latest) violate("overtaken", part);
    latest = part / parts_per_record;
  }

  void check_part(std::int64_t part) {
    const auto [written, sent, letters] = counts_[part];
    const Fate of_record = world_.input_of(part).fate;
    const Fate own = world_.fate_of_part(part);
    const bool is_filtered = of_record == Fate::filtered || (own == Fate::filtered && !is_bad(of_record));
    // One whose replies were lost until its attempts ran out was sent, and is dead too.
    const int delivered = written + (letters == 0 ? sent : 0);
    if (delivered + letters > 1) violate("doubled", part);
    if (delivered + letters == 0 && !is_filtered) violate("lost", part);
    if (written + sent > 0 && (is_filtered || is_bad(of_record) || is_bad(own))) violate("let through", part);
    found_.written += delivered;
    if (is_filtered && letters == 0 && (of_record != Fate::filtered || part % parts_per_record == 0)) ++found_.filtered;
  }

  const World& world_;
  bool had_replays_;
  std::vector<Counts> counts_;                                      ///< By part.
  std::map<std::pair<Target, std::int64_t>, std::int64_t> latest_;  ///< The last record of each key in each sink.
  Ledger found_;
};

}  // namespace

void check_outcomes(const World& world, const Disk& disk, const StateFolder& folder, bool had_replays) {
  Outcomes outcomes(world, had_replays);
  outcomes.read_sinks(disk);
  sql::read_letters(*folder.connect(), {{.with_resolved = true}}, [&](const Letter& letter) {
    outcomes.read_letter(letter);
    return true;
  });
  outcomes.check(folder.open_to_read()->status(0).ledger);
}

}  // namespace bycatch::simulation
