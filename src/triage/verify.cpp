#include "triage/verify.hpp"

#include "core/text.hpp"
#include "store/sql/audit.hpp"
#include "store/sql/forward_rows.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bycatch::triage {
namespace {

using Weight = Finding::Weight;

void check_sqlite_pages(sql::Database& database, Findings& findings) {
  for (sql::Query row = database.query("PRAGMA integrity_check(5)"); row.next();) {
    if (row.view(0) == "ok") continue;
    findings.push_back(
        {.type = "store_damaged", .message = fmt::format("{}: {}", database.name(), printable(row.view(0)))});
  }
}

void check_sinks(const Pipeline& pipeline, Snapshot snapshot, const Context& context, Verification& result) {
  std::vector<std::string> unread;
  for (std::size_t index = 0; index < pipeline.sinks.size(); ++index) {
    const auto state = snapshot.sink_states.extract(pipeline.chain.outputs[index].name);
    if (!state) continue;
    if (auto* const sink = dynamic_cast<AuditableSink*>(pipeline.sinks[index].get())) {
      result.records_in_files += sink->audit(context, state.mapped(), result.findings);
    } else {
      unread.push_back(state.key());
    }
  }
  // The pipeline had these once.
  for (const auto& [name, state] : snapshot.sink_states) unread.push_back(name);

  const std::int64_t lacking = snapshot.ledger.written - result.records_in_files;
  if (lacking == 0) return;
  const std::string counts = fmt::format("the ledger counts {} as written, and the files hold {}",
                                         snapshot.ledger.written, result.records_in_files);
  if (lacking < 0) {
    result.findings.push_back({Weight::damage, "output_surplus", counts});
  } else if (unread.empty()) {
    result.findings.push_back({Weight::absence, "output_short", counts});
  } else {
    result.findings.push_back({Weight::note, "sink_unread",
                               fmt::format("only files are read back, so these sinks were not checked: `{}`",
                                           printable(fmt::to_string(fmt::join(unread, "`, `"))))});
  }
}

void check_forwards(std::span<const ForwardTarget> forwards, sql::Database& database, const Context& context,
                    Findings& findings) {
  for (const ForwardTarget& target : forwards) {
    auto* const sink = dynamic_cast<AuditableSink*>(target.sink.get());
    if (sink == nullptr) continue;
    for (const auto& [name, state] : sql::load_forward(database, target.name).committed.sink_states)
      sink->audit(context, state, findings);
  }
}

}  // namespace

Verification verify(const Pipeline& pipeline, std::span<const ForwardTarget> forwards, const StateFolder& folder,
                    FileSystem& files) {
  const Context context{.files = &files, .state_dir = folder.path()};
  Verification result;
  try {
    const std::unique_ptr<sql::SqlStore> store = folder.open_to_read();
    const std::unique_ptr<sql::Database> database = store ? folder.connect() : nullptr;
    if (!database) return result;
    result.has_run = true;
    store->check_owner(pipeline.name);
    if (!folder.is_shared()) check_sqlite_pages(*database, result.findings);
    sql::audit_store(*database, result.findings);

    // A run that starts meanwhile adds to a file that was stored as closed, so a fault must show twice.
    const Verification of_store = result;
    for (int tries = 0; tries < 2; ++tries) {
      const Snapshot snapshot = store->load();
      result = of_store;
      result.ledger = snapshot.ledger;
      check_sinks(pipeline, snapshot, context, result);
      check_forwards(forwards, *database, context, result.findings);
      const auto is_note = [](const Finding& finding) { return finding.weight == Weight::note; };
      if (std::ranges::all_of(result.findings, is_note) || store->load().epoch == snapshot.epoch) break;
    }
  } catch (const Exception& exception) {
    if (exception.error().type != "damaged_state") throw;
    result.has_run = true;
    result.findings.push_back({.type = "store_damaged", .message = exception.error().message});
  }
  return result;
}

}  // namespace bycatch::triage
