#include "cli/commands.hpp"

#include "cli/manuals.hpp"
#include "cli/terminal.hpp"
#include "core/text.hpp"
#include "host/disclosure.hpp"
#include "runner/exceptions.hpp"

#include <fmt/format.h>
#include <CLI/CLI.hpp>

namespace bycatch::cli {
namespace {

using Command = std::function<ExitCode(const Invocation&)>;

std::string shell_word(const std::string& word) {
  const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || std::string_view("_-./=").contains(c); };
  if (std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
}

CLI::Validator not_negative() { return CLI::Range(std::int64_t{0}, INT64_MAX).description(""); }

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "bycatch " BYCATCH_VERSION);
    app_.require_subcommand(1);

    CLI::App& starter = add(app_, "init", "Write a commented starter pipeline", init);
    starter.add_option("FILE", arguments_.file.path, "Where to write it (pipeline.yaml)");
    starter.add_option("--from", arguments_.input, "Propose `fields` from this sample, and read it as the source");
    add_reading_options(starter);
    add_for_pipeline(app_, "check", "Validate a pipeline file without running it", check);

    CLI::App& trial = add_for_pipeline(app_, "try", "Print outputs and failures; touch no state and no sink", try_out);
    trial.add_option("--input", arguments_.input, "Read this file, or - for standard input, in place of the source");
    add_limit(trial, "Stop after this many records");
    add_reveal(trial);

    add_for_pipeline(app_, "test", "Check the steps against the cases in NAME.test.yaml", test)
        .add_option("--cases", arguments_.input, "Read the cases from this file");
    add_eval();

    CLI::App& running = add_for_pipeline(app_, "run", "Run a pipeline, from where it last stopped", run);
    running.footer("Exits with 4 if this run read records and all of them are dead.")
        ->add_flag("--strict", arguments_.strict, "Exit with 4 if any record of this run is dead");
    running.add_flag("--no-supervisor", arguments_.no_supervisor,
                     "Stay one process, and leave restarts after a crash to others");
    running.add_option("--log-format", arguments_.log_format, "How standard error is written")
        ->check(CLI::IsMember({"text", "json"}));
    add_reveal(add_for_pipeline(app_, "status", "Show the state and the ledger", status));
    add_for_pipeline(app_, "verify", "Check the store, the ledger and the output files against each other", verify)
        .footer("Exits with 5 if something is wrong.")
        ->add_flag("--allow-moved", arguments_.allow_moved, "Output that is gone was taken away on purpose");
    add_for_pipeline(app_, "pause", "Make a running pipeline commit what it holds and wait", pause);
    add_for_pipeline(app_, "resume", "Let a paused pipeline go on", resume);
    add_for_pipeline(app_, "drain", "Stop a running pipeline, once the calls under way are answered", drain);
    add_for_pipeline(app_, "cancel", "Stop a running pipeline now; no record is lost", cancel);
    add_for_pipeline(app_, "update", "Make a running pipeline use the file as it is now", update);
    add_for_pipeline(app_, "reset", "Start over: drop the checkpoints, the dead letters and the output", reset)
        .add_flag("-y,--yes", arguments_.yes, "Do not ask");

    add_dlq();
    CLI::App& alerts = *app_.add_subcommand("alerts", "Use the alert rules elsewhere")->require_subcommand(1);
    add_for_pipeline(alerts, "export", "Print the alert rules for another system", alerts_export)
        .add_option("--format", arguments_.dlq.format, "For which")
        ->check(CLI::IsMember({"prometheus", "terraform"}));
    CLI::App& console = add_for_pipeline(app_, "ui", "Serve the console on loopback", ui);
    console.add_option("--port", arguments_.port, "Left out, it is any that is free")->check(CLI::Range(0, 65535));

    add(app_, "schema", "Print the JSON Schema of a pipeline file, for editors", [](const Invocation& invocation) {
      print(config::json_schema(invocation.registry));
      return ok;
    });
    add_reference();
    // Last, or each command would inherit it.
    app_.footer(exit_codes_text());
  }

  int execute(int argc, char** argv, const config::Registry& registry) {
    // For the shells' scripts. Its words are not parsed, since they are an unfinished command.
    if (argc > 1 && std::string_view(argv[1]) == "complete") {
      print(completions(app_, std::vector<std::string>(argv + 2, argv + argc)));
      return ok;
    }
    try {
      std::vector<std::string> words(std::make_reverse_iterator(argv + argc), std::make_reverse_iterator(argv + 1));
      // CLI11 would hand what follows `--` back to the parent command.
      if (!words.empty() && words.back() == "eval") std::erase(words, "--");
      app_.parse(words);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app_.exit(error);
      explain(error);
      return bad_usage;
    }
    if (arguments_.log_format == "json") log_as_json();
    FileSystem files;
    return chosen_({arguments_, registry, files});
  }

 private:
  CLI::App& add(CLI::App& parent, const char* name, const char* description, const Command& command) {
    return *parent.add_subcommand(name, description)->callback([this, command] { chosen_ = command; });
  }

  CLI::App& add_for_pipeline(CLI::App& parent, const char* name, const char* description, const Command& command) {
    CLI::App& app = add(parent, name, description, command);
    app.add_option("FILE", arguments_.file.path, "The pipeline file")->required();
    app.add_option("--set", arguments_.file.overrides, "Replace a value of the file: source.file.path=other.jsonl")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
    app.add_flag("--json", arguments_.json, "Print JSON, one object a line");
    return app;
  }

  void add_reference() {
    const auto print_reference = [this](const Invocation& invocation) {
      const std::string& page = arguments_.input;
      if (page == "man") {
        print(man_page(app_));
      } else if (page == "commands") {
        print("# Command reference\n\nThis page is the output of `bycatch reference commands`.\n" +
              commands_in_markdown(app_));
      } else {
        print("# Pipeline file reference\n\nThis page is the output of `bycatch reference`.\n" +
              config::reference(invocation.registry));
      }
      return ok;
    };
    add(app_, "reference", "Print every key of a pipeline file, as Markdown", print_reference)
        .add_option("PAGE", arguments_.input,
                    "`commands` for every command and option, or `man` for those as a man page")
        ->check(CLI::IsMember({"commands", "man"}));
  }

  void add_eval() {
    CLI::App& app = *app_.add_subcommand("eval", "Print the result of a rule as JSON");
    app.footer("EXPR is the rule, in quotes: `bycatch eval '1 + 2'`.");
    app.add_option("--record", arguments_.record, "The record that the rule sees, as JSON");
    // Taken as an extra, so that a rule may start with a minus sign.
    app.allow_extras()->callback([this, &app] {
      std::vector<std::string> words = app.remaining();
      std::erase(words, "--json");
      if (words.size() != 1) throw CLI::ValidationError("eval takes one rule, in quotes");
      arguments_.expression = words.front();
      chosen_ = eval;
    });
  }

  void add_dlq() {
    CLI::App& dlq =
        *app_.add_subcommand("dlq", "Look at dead letters, mend them and replay them")->require_subcommand(1);
    Arguments::Dlq& own = arguments_.dlq;
    const auto add_command = [&](const char* name, const char* description, const Command& command) -> CLI::App& {
      CLI::App& app = add_for_pipeline(dlq, name, description, command);
      add_reveal(app);
      return app;
    };
    const auto add_reader = [&](const char* name, const char* description, const Command& command) -> CLI::App& {
      CLI::App& app = add_filter(add_command(name, description, command), "Every one that matches, not the first page");
      app.add_flag("--resolved", arguments_.filter.with_resolved, "Also those that are resolved");
      return app;
    };
    const auto add_changer = [&](const char* name, const char* description, const Command& command) -> CLI::App& {
      return add_filter(add_command(name, description, command), "Every one, in place of a selection");
    };
    const auto formats = CLI::IsMember({"json", "csv"});

    add_reader("groups", "Show each kind of failure: its count, its trend and an example", dlq_groups);
    add_reader("list", "List open dead letters, oldest first", dlq_list)
        .add_option("--after", own.after_id, "Only those with a higher id: the next page")
        ->check(not_negative());
    add_command("show", "Show one dead letter in full", dlq_show)
        .add_option("ID", own.id, "Its id, from `dlq list`")
        ->required();
    add_reader("stats", "Count open dead letters by day and error type", dlq_stats);
    add_command("sql", "Run an SQL query that only reads, on the view dead_letter_queue", dlq_sql)
        .add_option("QUERY", arguments_.expression, "One statement, in quotes")
        ->required();
    add_reader("export", "Print open dead letters, one JSON object a line", dlq_export)
        .add_option("--format", own.format, "csv is for spreadsheets")
        ->check(formats);

    CLI::App& import =
        add_for_pipeline(dlq, "import", "Add an export, a dead letter topic, or Asgarde's or Beam's rows", dlq_import);
    import
        .add_option("SOURCE", arguments_.input,
                    "JSON or CSV, - for standard input, kafka://BROKERS/TOPIC, or pubsub://projects/P/subscriptions/S")
        ->required();
    import.add_option("--format", own.format, "By default, what its name says")->check(formats);
    add_reading_options(import);

    add_edit_options(add_changer("edit", "Change what a replay will run; the original is kept", dlq_edit));
    CLI::App& replay = add_changer("replay", "Run dead letters through the pipeline again", dlq_replay);
    auto* const dry_run =
        replay.add_flag("--dry-run", own.dry_run, "Tell what would happen; write nothing and call nothing");
    replay.add_flag("--cancel", own.cancel, "Make all queued letters dead letters again")->excludes(dry_run);
    replay.add_option("--rate", own.rate, "At most this many a second")->check(CLI::Range(0.001, 1e9).description(""));
    replay.add_flag("--running-steps", own.running_steps,
                    "Use a running pipeline's steps even if the file has changed");
    replay.add_flag("--without-their-step", own.without_their_step,
                    "Also failures of Python functions, which will not run");
    replay.add_flag("--strict", arguments_.strict, "Exit with 4 if any fails again");
    add_changer("discard", "Resolve dead letters without running them", dlq_discard);
    add_changer("purge", "Delete resolved dead letters for good", dlq_purge)
        .add_option("--older-than", own.older_than, "Only those resolved at least this long ago (30d)");
  }

  void add_edit_options(CLI::App& app) {
    Arguments::Dlq& own = arguments_.dlq;
    app.footer("Given only an ID, it reads the new record from a pipe, or else opens $EDITOR.");
    app.add_option("ID", own.id, "One letter");
    auto* const record = app.add_option("--record", own.record, "The new record");
    auto* const from = app.add_option("--from", arguments_.input, "A file that holds it, or - for standard input");
    auto* const undo = app.add_flag("--undo", own.undo, "Take edits back")->excludes(record, from);
    from->excludes(record);
    for (CLI::Option* const option :
         {app.add_option("--field", own.fields, "Set a field by a rule: amount=record.total")
              ->type_name("NAME=EXPR")
              ->allow_extra_args(false),
          app.add_option("--remove", own.removals, "Remove a field")->type_name("NAME")->allow_extra_args(false),
          app.add_option("--expr", arguments_.expression, "A rule that gives the whole record, or its text"),
          app.add_flag("--dry-run", own.dry_run, "Show what these rules would do")}) {
      option->excludes(record, from, undo);
    }
  }

  void add_reading_options(CLI::App& app) {
    app.add_option("--encoding", arguments_.dlq.encoding, "Such as windows-1252, if it is not UTF-8");
    app.add_option("--skip-rows", arguments_.dlq.skip_rows, "Lines to pass over at its start, such as a title")
        ->check(not_negative());
  }

  void add_reveal(CLI::App& app) {
    app.add_flag("--reveal", arguments_.reveal, "Show the values that dead_letters.redact masks");
  }

  void add_limit(CLI::App& app, const char* description) {
    app.add_option("--limit", arguments_.limit, description)->check(not_negative());
  }

  CLI::App& add_filter(CLI::App& app, const char* meaning_of_all) {
    Selection& filter = arguments_.filter;
    const auto add_text = [&](const char* name, std::optional<std::string>& value, const char* description) {
      return app.add_option_function<std::string>(
          name, [&value](const std::string& text) { value = text; }, description);
    };
    app.add_option("--id", filter.ids, "Only this one; may be repeated")->allow_extra_args(false);
    // An empty one, from a shell variable that is not set, would select every group.
    add_text("--group", filter.group, "Only this group, or those that begin so")->check([](const std::string& group) {
      return group.empty() ? "the group is empty" : "";
    });
    add_text("--step", filter.step, "Only failures of this step");
    add_text("--category", filter.category, "Only this category")->check(CLI::IsMember({"validation", "poison"}));
    app.add_option("--since", arguments_.since,
                   "Only those that failed since a time (2024-01-31T08:00Z) or within a span (2h)");
    app.add_option("--where", arguments_.dlq.where,
                   "Only those for which a rule over their columns and `record` is true")
        ->check([](const std::string& rule) { return trim(rule).empty() ? "the rule is empty" : ""; });
    app.add_flag("--all", arguments_.all, meaning_of_all);
    add_limit(app, "At most this many");
    return app;
  }

  void explain(const CLI::ParseError& error) {
    CLI::App* app = &app_;
    while (!app->get_subcommands().empty()) app = app->get_subcommands().front();
    std::vector<std::string> commands;
    for (const CLI::App* command : app->get_subcommands({})) commands.push_back(command->get_name());
    if (commands.empty()) {
      log(fmt::format("error: {}\n  --help lists the options", error.what()));
    } else if (app->remaining().empty()) {
      log(app->help());
    } else {
      const std::string word = app->remaining().front();
      log(fmt::format("error: unknown command `{}`; {}", word, suggest(word, commands)));
    }
  }

  CLI::App app_{"Record pipelines that never lose a record and never stall on one.", "bycatch"};
  Arguments arguments_;
  Command chosen_;
};

}  // namespace

bool Invocation::is_given_state_folder() const {
  return files.info(arguments.file.path).value_or(FileInfo()).kind == FileInfo::Kind::directory;
}

StateAddress Invocation::state() const {
  const std::string& path = arguments.file.path;
  if (!is_given_state_folder()) return config::state_of(arguments.file, files);
  const std::optional<StateAddress> address = StateAddress::found_in(path, files);
  if (!address) fatal(usage_error, path + " is neither a pipeline file nor a state folder");
  return *address;
}

std::string Invocation::command_line(std::string_view command) const {
  std::string line = fmt::format("bycatch {} {}", command, shell_word(arguments.file.path));
  for (const std::string& assignment : arguments.file.overrides) {
    if (!config::finds_state(assignment)) continue;
    // A store's URL may hold a password.
    line +=
        " --set " + (assignment.starts_with("store") && !assignment.starts_with("store.gcs") ? "store.postgres.url=URL"
                                                                                             : shell_word(assignment));
  }
  return line;
}

ExitCode complain(const Error& error) {
  log(error.type == config::invalid_file ? error.message : "error: " + error.message);
  return error.type == config::invalid_file || error.type == usage_error ? bad_usage : fatal_error;
}

ExitCode complain_of_run(const Error& error, const Invocation& invocation) {
  Error shown = error;
  if (host::without_values(error) != error.message && !invocation.arguments.reveal) {
    shown.message = fmt::format("{}\n  the whole message may quote a record; to see it: {} --reveal", error.pattern,
                                invocation.command_line("status"));
  }
  return complain(shown);
}

int main(int argc, char** argv, const config::Registry& registry) {
  try {
    const int code = CommandLine().execute(argc, argv, registry);
    flush_output();
    return code;
  } catch (...) {
    return complain(current_fatal_error());
  }
}

}  // namespace bycatch::cli
