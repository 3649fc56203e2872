#pragma once

// What a run notes of its pipeline file, for commands that are given only the state folder.

#include "store/sql/database.hpp"

#include <bycatch/ledger.hpp>

#include <set>
#include <vector>

namespace bycatch::sql {

/// For each field that is redacted, the names that it comes under.
using Redactions = std::map<std::string, std::set<std::string>>;

struct RunSettings {
  Redactions redactions;
  std::vector<std::string> forwards;
  std::size_t record_limit = 0;
};

/// A field that stays redacted keeps the names that it had, since older letters still use them.
void save_run_settings(Database& database, const RunSettings& settings);
Redactions saved_redactions(Database& database);
std::optional<std::size_t> saved_record_limit(Database& database);
/// Needs the lock. What `status` says of the last run.
void save_last_run(Database& database, RunState state, const Ledger& this_run);
std::string pipeline_name(Database& database);

}  // namespace bycatch::sql
