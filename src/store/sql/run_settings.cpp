#include "store/sql/run_settings.hpp"

#include "store/letter.hpp"

#include <bycatch/error.hpp>

namespace bycatch::sql {

void save_run_settings(Database& database, const RunSettings& settings) {
  database.write([&] {
    for (const auto& [field, spellings] : saved_redactions(database)) {
      if (!settings.redactions.contains(field))
        database.query("DELETE FROM redactions WHERE field = ?").bind(field).run();
    }
    for (const auto& [field, spellings] : settings.redactions) {
      for (const std::string& spelling : spellings)
        database.query("INSERT INTO redactions VALUES (?,?) ON CONFLICT DO NOTHING").bind(field, spelling).run();
    }
    database.query("UPDATE forwards SET is_active = 0").run();
    for (const std::string& name : settings.forwards) {
      database
          .query("INSERT INTO forwards (name, is_active) VALUES (?, 1) ON CONFLICT (name) DO UPDATE SET is_active = 1")
          .bind(name)
          .run();
    }
    database.query("UPDATE pipeline SET record_limit = ?1 WHERE record_limit IS DISTINCT FROM ?1")
        .bind(settings.record_limit)
        .run();
  });
}

Redactions saved_redactions(Database& database) {
  Redactions redactions;
  for (Query row = database.query("SELECT field, spelling FROM redactions"); row.next();)
    redactions[row.text(0)].insert(row.text(1));
  return redactions;
}

std::optional<std::size_t> saved_record_limit(Database& database) {
  return database.integer("SELECT record_limit FROM pipeline");
}

void save_last_run(Database& database, RunState state, const Ledger& this_run) {
  database.write([&] {
    database.query("UPDATE pipeline SET state = ?, this_run = ?").bind(name_of(state), ledger_json(this_run)).run();
  });
}

std::string pipeline_name(Database& database) {
  Query row = database.query("SELECT name FROM pipeline");
  if (!row.next()) fatal("damaged_state", "the state in " + database.name() + " is damaged");
  return row.text(0);
}

}  // namespace bycatch::sql
