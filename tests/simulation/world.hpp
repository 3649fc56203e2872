#pragma once

#include "simulation/machine.hpp"

#include <bycatch/sink.hpp>

#include <array>
#include <set>

namespace bycatch::simulation {

/// What the steps and sinks do with a record, or with one of its parts.
enum class Fate : std::uint8_t {
  passes,
  filtered,
  invalid,
  invalid_until_update,
  fails_twice,
  always_fails,
  refused_by_sink,  ///< Where the sink can refuse.
  undecodable,      ///< Only a whole record.
};

enum class Target : std::uint8_t { file, rolled_files, database, api };

/// The child of a split, and what is written. Its id is `parts_per_record * record + index`.
struct Part {
  Fate fate = Fate::passes;
  std::size_t output = 0;
};
inline constexpr std::int64_t parts_per_record = 4;

struct Input {
  std::string bytes;
  Fate fate = Fate::passes;
  std::int64_t key = 0;
  std::vector<Part> parts;
  int passing_faults = 0;  ///< How often it, or a part, was given a retryable error.
};

/// All that is outside the process and the disk, and so outlives a crash: a broker, a database, an API, and what is
/// to become of each record. A record's id is its index, and decides its partition.
struct World {
  explicit World(Machine& machine);

  Fate fate_of_part(std::int64_t part) const { return input_of(part).parts[part % parts_per_record].fate; }
  const Input& input_of(std::int64_t part) const { return inputs[part / parts_per_record]; }
  /// An outage, or now and then a retryable error, until the faults stop.
  std::optional<Error> passing_trouble(std::int64_t record);
  Error retryable_error(std::int64_t record);

  Machine& machine;
  std::vector<Input> inputs;
  std::vector<Target> targets;
  std::int64_t partitions;
  bool keeps_order;
  bool keeps_children;
  bool is_updated = false;
  bool faults_go_on = true;
  Duration down_until{};

  /// By partition: the broker has forgotten the records before this one.
  std::map<std::string, std::int64_t> acknowledged;

  struct Commit {
    EpochId epoch;
    std::vector<std::int64_t> parts;
  };
  Commit database;                         ///< All its rows, and the last epoch.
  std::optional<Commit> commit_under_way;  ///< Its client is gone, and it may still land.

  std::map<std::int64_t, std::set<std::string>> api_keys;  ///< By part that the API has taken.
};

}  // namespace bycatch::simulation
