#include "store/sql/forward_rows.hpp"

#include "store/sql/encoding.hpp"

namespace bycatch::sql {

ForwardState load_forward(Database& database, const std::string& name) {
  ForwardState state;
  Query row = database.query("SELECT state, prepared, letters_done, resolutions_done FROM forwards WHERE name = ?");
  if (!row.bind(name).next()) return state;
  if (!row.is_null(0)) state.committed = decode_epoch(row.view(0));
  if (!row.is_null(1)) state.prepared = decode_epoch(row.view(1));
  state.as_stored = row.text(0) + row.text(1);
  state.letters_done = row.integer(2);
  state.resolutions_done = row.integer(3);
  return state;
}

void save_forward(Database& database, const std::string& name, ForwardState& state) {
  const std::string committed = encode_epoch(state.committed);
  const auto prepared = state.prepared ? std::optional(encode_epoch(*state.prepared)) : std::nullopt;
  database.write([&] {
    if (database.integer("SELECT 1 FROM forwards WHERE name = ? AND coalesce(state, '') || coalesce(prepared, '') != ?",
                         name, state.as_stored))
      fatal(setback_error, "another copy is forwarding to it too");
    database.query("UPDATE forwards SET state = ?, prepared = ?, letters_done = ?, resolutions_done = ? WHERE name = ?")
        .bind(committed, prepared, state.letters_done, state.resolutions_done, name)
        .run();
  });
  state.as_stored = committed + prepared.value_or("");
}

std::string store_id(Database& database) {
  Query row = database.query("SELECT store_id FROM pipeline");
  return row.next() ? row.text(0) : "";
}

std::int64_t last_resolution_id(Database& database) { return database.last_id("resolved_letters"); }

std::optional<Resolution> resolution_after(Database& database, std::int64_t id) {
  Query row = database.query("SELECT id, block, bits FROM resolved_letters WHERE id > ? ORDER BY id LIMIT 1");
  if (!row.bind(id).next()) return std::nullopt;
  return Resolution{row.integer(0), row.integer(1), row.bits(2)};
}

Bits first_stored_as(Database& database, std::int64_t block, Bits bits, const std::string& category) {
  if (bits == 0) return 0;
  Query row = database.query(
      "SELECT l.id FROM dead_letters l CROSS JOIN causes c WHERE l.id BETWEEN ? AND ? AND "
      "c.id = coalesce(l.first_cause_id, l.cause_id) AND c.category = ?");
  Bits found = 0;
  for (row.bind(first_id(block, bits), last_id(block, bits), category); row.next();) found |= bit_of(row.integer(0));
  return found & bits;
}

}  // namespace bycatch::sql
