#pragma once

#include "core/buffer.hpp"
#include "core/text.hpp"
#include "engine/engine.hpp"
#include "json/writer.hpp"
#include "store/letter.hpp"

namespace bycatch::cli {

/// Results, on standard output. Both throw if it cannot be written.
void print(std::string_view text);
void flush_output();
/// One JSON object on a line, whose members `write` adds.
void print_object(const std::function<void(json::ObjectWriter&)>& write);
void print_json(const Letter& letter, std::string_view pipeline_name);

inline constexpr const char* spool_notice =
    "note: the last run on a pipe stopped before the end of its input. What it had taken is kept in the state folder, "
    "and the next run on a pipe finishes it.";

/// A message on standard error, in place of any progress line. Thread-safe.
void log(std::string_view message);
void warn(const std::string& message);
/// From now on, each message is an object on one line. Its beginning, such as `warning: `, gives its level.
void log_as_json();
/// Each line, with what a terminal would obey spelled out.
std::string printable_lines(std::string_view text, std::string_view indent = {});

/// One line on standard error that shows progress, rate and time left, if that is a terminal.
void show_progress(const RunProgress& progress, Duration elapsed);
void show_progress(std::string line);
void erase_progress();

/// The ledger as a table, with a second column where the run differs from the total.
std::string ledger_table(const Ledger& this_run, const Ledger& total, std::string_view run_title);
std::string groups_table(std::vector<Report::Group> groups);

}  // namespace bycatch::cli
