#include "store/sqlite/forward_rows.hpp"

#include "store/sqlite/encoding.hpp"

namespace bycatch::sqlite {

ForwardState load_forward(Database& database, const std::string& name) {
  ForwardState state;
  Query row = database.query("SELECT state, prepared, letters_done, resolutions_done FROM forwards WHERE name = ?");
  if (!row.bind(name).next()) return state;
  if (!row.is_null(0)) state.committed = decode_epoch(row.view(0));
  if (!row.is_null(1)) state.prepared = decode_epoch(row.view(1));
  state.letters_done = row.integer(2);
  state.resolutions_done = row.integer(3);
  return state;
}

void save_forward(Database& database, const std::string& name, const ForwardState& state) {
  const std::string committed = encode_epoch(state.committed);
  const auto prepared = state.prepared ? std::optional(encode_epoch(*state.prepared)) : std::nullopt;
  database.query("UPDATE forwards SET state = ?, prepared = ?, letters_done = ?, resolutions_done = ? WHERE name = ?")
      .bind(committed, prepared, state.letters_done, state.resolutions_done, name)
      .run();
}

std::string store_id(Database& database) {
  Query row = database.query("SELECT store_id FROM pipeline");
  return row.next() ? row.text(0) : "";
}

std::int64_t last_resolution_id(Database& database) {
  return database.integer("SELECT seq FROM sqlite_sequence WHERE name = 'resolved_letters'").value_or(0);
}

std::optional<Resolution> resolution_after(Database& database, std::int64_t id,
                                           const std::optional<std::string>& category) {
  Query row = database.query(
      "SELECT r.id, block, bits FROM resolved_letters r CROSS JOIN causes c ON c.id = cause_id WHERE r.id > ?1 AND "
      "(?2 IS NULL OR category = ?2) ORDER BY r.id LIMIT 1");
  if (!row.bind(id, category).next()) return std::nullopt;
  return Resolution{row.integer(0), row.integer(1), row.bits(2)};
}

}  // namespace bycatch::sqlite
