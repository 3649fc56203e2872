#pragma once

#include "config/pipeline_file.hpp"
#include "io/file_system.hpp"
#include "store/letter.hpp"

namespace bycatch::cli {

enum ExitCode : std::uint8_t { ok = 0, fatal_error = 1, bad_usage = 2, paused = 3, dead_records = 4, inconsistent = 5 };

/// The command line, parsed. Each command reads the parts that it declares.
struct Arguments {
  config::PipelineFile file;
  bool json = false;
  bool strict = false;
  bool no_supervisor = false;
  bool yes = false;
  bool all = false;
  bool allow_moved = false;
  std::string input;
  std::string since;
  std::string expression;
  std::string record = "{}";
  std::int64_t limit = -1;
  Selection filter;
  bool reveal = false;
  int port = 0;
  std::string log_format;

  /// What only `dlq` commands take.
  struct Dlq {
    std::string where;
    std::int64_t after_id = 0;
    std::string format;
    std::string encoding;
    std::int64_t skip_rows = 0;
    bool dry_run = false;
    double rate = 0;
    bool running_steps = false;
    bool without_their_step = false;
    bool cancel = false;
    std::optional<std::int64_t> id;
    std::optional<std::string> record;
    std::vector<std::string> fields;
    std::vector<std::string> removals;
    bool undo = false;
    std::string older_than;
  } dlq;
};

struct Invocation {
  const Arguments& arguments;
  const config::Registry& registry;
  FileSystem& files;

  config::Loaded load() const { return config::load(arguments.file, registry, files); }
  /// Commands that only inspect also take a state folder in place of the pipeline file.
  StateAddress state() const;
  bool is_given_state_folder() const;
  /// `bycatch COMMAND FILE`, as the user can paste it.
  std::string command_line(std::string_view command) const;
};

// Each throws for a fatal error.
ExitCode init(const Invocation& invocation);
ExitCode check(const Invocation& invocation);
ExitCode try_out(const Invocation& invocation);
ExitCode eval(const Invocation& invocation);
ExitCode test(const Invocation& invocation);
ExitCode run(const Invocation& invocation);
ExitCode status(const Invocation& invocation);
ExitCode verify(const Invocation& invocation);
ExitCode pause(const Invocation& invocation);
ExitCode resume(const Invocation& invocation);
ExitCode drain(const Invocation& invocation);
ExitCode cancel(const Invocation& invocation);
ExitCode update(const Invocation& invocation);
ExitCode reset(const Invocation& invocation);
ExitCode alerts_export(const Invocation& invocation);
ExitCode ui(const Invocation& invocation);
ExitCode dlq_groups(const Invocation& invocation);
ExitCode dlq_stats(const Invocation& invocation);
ExitCode dlq_sql(const Invocation& invocation);
ExitCode dlq_list(const Invocation& invocation);
ExitCode dlq_show(const Invocation& invocation);
ExitCode dlq_export(const Invocation& invocation);
ExitCode dlq_import(const Invocation& invocation);
ExitCode dlq_edit(const Invocation& invocation);
ExitCode dlq_discard(const Invocation& invocation);
ExitCode dlq_purge(const Invocation& invocation);
ExitCode dlq_replay(const Invocation& invocation);

/// Prints the error, and gives its exit code.
ExitCode complain(const Error& error);

/// The same for the error that ended a run, which is printed without what may be a record's.
ExitCode complain_of_run(const Error& error, const Invocation& invocation);

/// The whole command, with these components.
int main(int argc, char** argv, const config::Registry& registry);

}  // namespace bycatch::cli
