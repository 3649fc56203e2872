// The commands about a pipeline's state as a whole.

#include "cli/dlq.hpp"
#include "cli/terminal.hpp"
#include "core/text.hpp"
#include "host/switchboard.hpp"
#include "json/number.hpp"
#include "json/texts.hpp"
#include "store/state_folder.hpp"
#include "triage/forward/forwarder.hpp"
#include "triage/replay.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstdio>
#include <filesystem>

namespace bycatch::cli {
namespace {

struct ResetPlan {
  std::vector<std::string> losses;
  std::vector<Sink::Removal> removals;
};

ResetPlan plan_reset(const StateFolder& folder, const config::Loaded& loaded, const Context& context) {
  const Pipeline& pipeline = loaded.pipeline;
  ResetPlan plan;
  if (folder.has_spooled_input()) plan.losses.emplace_back("input that was taken from a pipe and not yet processed");
  Snapshot snapshot;
  try {
    if (const auto store = folder.open_to_read()) {
      store->check_owner(pipeline.name);
      snapshot = store->load();
      plan.removals = triage::plan_forward_removals(loaded.letters.forwards, context, folder.address());
      for (const Sink::Removal& removal : plan.removals) plan.losses.push_back(removal.what);
    }
  } catch (const Exception& exception) {
    if (exception.error().type != "damaged_state") throw;
    plan.losses.emplace_back("a damaged store, with any dead letters in it");
  }
  if (const Membership* const group = pipeline.source->membership(); group != nullptr && group->keeps_positions())
    plan.losses.emplace_back("the offsets of the consumer group");
  if (snapshot.ledger.dead > 0) plan.losses.push_back(count_text(snapshot.ledger.dead, "open dead letter"));
  if (snapshot.ledger.pending > 0) plan.losses.push_back(count_text(snapshot.ledger.pending, "pending record"));
  for (std::size_t index = 0; index < pipeline.sinks.size(); ++index) {
    if (auto removal =
            pipeline.sinks[index]->plan_removal(context, snapshot.sink_states[pipeline.chain.outputs[index].name])) {
      plan.losses.push_back(removal->what);
      plan.removals.push_back(std::move(*removal));
    }
  }
  return plan;
}

bool user_agrees(const std::vector<std::string>& losses) {
  log(fmt::format("This drops:\n  {}", fmt::join(losses, "\n  ")));
  std::fputs("Go on? [y/N] ", stderr);
  std::array<char, 16> answer{};
  if (std::fgets(answer.data(), answer.size(), stdin) == nullptr) std::fputs("\n", stderr);
  const std::string word = to_lower(trim(answer.data()));
  return word == "y" || word == "yes";
}

using Copies = std::vector<sql::Mailbox::Running>;

std::int64_t lag_in(sql::Mailbox::Notices& notices) { return json::to_int64(notices[host::lag_notice]).value_or(0); }

std::string copies_json(Copies& copies) {
  const auto partition_text = [](const std::string& name) { return json::string_text(to_text(name)); };
  return json::objects_text(copies, [&](sql::Mailbox::Running& copy, json::ObjectWriter& object) {
    object.text("copy", copy.label)
        .text("state", copy.notices[host::activity_notice])
        .text("reason", copy.notices[host::reason_notice])
        .text("config_hash", copy.notices[host::hash_notice])
        .json("leads", copy.leads ? "true" : "false")
        .integer("lag", lag_in(copy.notices))
        .json("partitions", json::array_text(copy.partitions, partition_text));
  });
}

std::string copies_text(Copies& copies) {
  std::string text;
  for (sql::Mailbox::Running& copy : copies) {
    const std::string& reason = copy.notices[host::reason_notice];
    text += fmt::format("  {}: {}{}{}\n", printable(copy.label), copy.notices[host::activity_notice],
                        reason.empty() ? "" : " (" + printable(reason) + ")", copy.leads ? ", leads" : "");
    if (!copy.partitions.empty()) text += "    " + printable(fmt::to_string(fmt::join(copy.partitions, ", "))) + "\n";
  }
  return text;
}

}  // namespace

ExitCode status(const Invocation& invocation) {
  const StateFolder folder(invocation.files, invocation.state());
  const bool is_running = folder.is_locked_by_another();
  const auto store = folder.open_to_read();
  const sql::Status status = store ? store->status(6) : sql::Status();
  const bool has_spooled_input = !is_running && folder.has_spooled_input();
  if (has_spooled_input) log(spool_notice);
  const std::unique_ptr<sql::Mailbox> mailbox = store ? folder.mailbox() : nullptr;
  sql::Mailbox::Notices notices = store ? mailbox->notices() : sql::Mailbox::Notices();
  Copies copies = store ? mailbox->copies() : Copies();
  const auto notice = [&](const char* name) {
    return notices[name].empty() ? std::nullopt : std::optional(notices[name]);
  };
  const bool is_withheld =
      notice(host::whole_reason_notice) && notices[host::whole_reason_notice] != notices[host::reason_notice];
  if (is_withheld && invocation.arguments.reveal) notices[host::reason_notice] = notices[host::whole_reason_notice];
  const std::int64_t held_keys = store ? std::ssize(store->held_keys()) : 0;
  const std::int64_t queued = store ? triage::unfinished_letters(*folder.connect()).queued : 0;
  const std::optional<std::int64_t> unread = json::to_int64(notices[host::unread_notice]);
  std::int64_t lag = copies.empty() ? lag_in(notices) : 0;
  for (sql::Mailbox::Running& copy : copies) lag += lag_in(copy.notices);
  std::string state(name_of(status.state));
  if (is_running) {
    state = notice(host::activity_notice).value_or("running");
    if (state == name_of(Vitals::Activity::starting)) state = "running";
  } else if (status.state == RunState::running) {
    state = store && store->load().epoch.number > 0 ? "interrupted" : "new";
  }

  if (invocation.arguments.json) {
    print_object([&](json::ObjectWriter& object) {
      object.text("name", store ? std::optional(status.name) : std::nullopt)
          .text("state", state)
          .json("is_running", is_running ? "true" : "false")
          .text("reason", notice(host::reason_notice))
          .text("config_hash", notice(host::hash_notice))
          .integer("backlog", status.ledger.pending + lag)
          .integer("unread_bytes", unread)
          .integer("queued_for_replay", queued)
          .integer("held_keys", held_keys)
          .text("state_dir", std::filesystem::absolute(folder.path()).string());
      Ledger::for_each_count([&](const char* name, auto count) { object.integer(name, status.ledger.*count); });
      if (folder.is_shared()) object.json("copies", copies_json(copies));
      object.json("this_run", ledger_json(status.this_run)).json("spooled_input", has_spooled_input ? "true" : "false");
    });
  } else if (state == "new" && status.ledger == Ledger()) {
    print(fmt::format("This pipeline has not run yet.\nTo run it: {}\n", invocation.command_line("run")));
  } else {
    print(fmt::format("{}: {}\n{}{}", status.name, state, printable_lines(notices[host::reason_notice], "  "),
                      ledger_table(status.this_run, status.ledger, is_running ? "this run" : "last run")));
    if (status.ledger.pending > 0 || unread > 0 || lag > 0) {
      print(fmt::format("\nBacklog: {}{}{}\n", count_text(status.ledger.pending, "pending record"),
                        lag > 0 ? ", and " + count_text(lag, "unread message") : "",
                        unread > 0 ? ", and " + count_text(*unread, "unread byte") : ""));
    }
    if (is_withheld && !invocation.arguments.reveal)
      print(fmt::format("\nThe whole error may quote a record. To see it: {} --reveal\n",
                        invocation.command_line("status")));
    if (queued > 0) {
      print(fmt::format("\nQueued for a replay: {}. To take them back: {} --cancel\n", count_text(queued, "letter"),
                        invocation.command_line("dlq replay")));
    }
    if (held_keys > 0) {
      print(fmt::format("\nDead letters hold {}, whose records wait until those are replayed or discarded.\n",
                        count_text(held_keys, "key")));
    }
    if (!copies.empty()) print("\nCopies:\n" + copies_text(copies));
    if (const auto hash = notice(host::hash_notice)) print(fmt::format("\nConfiguration: {}\n", *hash));
    if (!status.groups.empty()) {
      print(fmt::format("\nCommonest failures:\n{}\nTo see the dead letters: {}\n",
                        groups_table(masked(status.groups, invocation)), invocation.command_line("dlq list")));
    }
  }
  return ok;
}

ExitCode reset(const Invocation& invocation) {
  const config::Loaded loaded = invocation.load();
  StateFolder folder(invocation.files, loaded.state());
  if (invocation.files.info(folder.path()) || folder.is_in_bucket() || folder.has_store()) {
    if (!folder.store_url().empty() && folder.is_locked_by_another())
      fatal("already_running", "this pipeline is running\n  to see its copies: " + invocation.command_line("status"));
    folder.lock();
    const Context context{&invocation.files, folder.path(), {}, warn};
    const ResetPlan plan = plan_reset(folder, loaded, context);
    if (!plan.losses.empty() && !invocation.arguments.yes && !user_agrees(plan.losses)) {
      fatal(usage_error, "nothing was reset; --yes resets without asking");
    }
    // The positions go first, the group's before the store's. A crash in between then leaves output that is refused,
    // never input that is skipped.
    if (Membership* const group = loaded.pipeline.source->membership()) group->forget_positions();
    folder.clear();
    for (const Sink::Removal& removal : plan.removals) removal.carry_out();
  }
  print(invocation.arguments.json
            ? "{\"state\":\"new\"}\n"
            : fmt::format("{} was reset. Its next run starts from the beginning.\n", loaded.pipeline.name));
  return ok;
}

}  // namespace bycatch::cli
