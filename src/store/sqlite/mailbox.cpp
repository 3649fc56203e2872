#include "store/sqlite/mailbox.hpp"

namespace bycatch::sqlite {

using sql::Bytes;
using sql::Query;

SqliteMailbox::SqliteMailbox(const std::string& path) : database_(path) {
  database_.allow_checkpoint_on_close(false);
  database_.execute("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0");
}

std::int64_t SqliteMailbox::post(std::string_view kind, std::string_view argument) {
  std::int64_t id = 0;
  database_.write([&] {
    id = database_.integer("INSERT INTO requests (kind, argument) VALUES (?,?) RETURNING id", kind, Bytes{argument})
             .value();
  });
  return id;
}

std::optional<SqliteMailbox::Answer> SqliteMailbox::answer_to(std::int64_t id) {
  Query row = database_.query("SELECT is_answered, refusal FROM requests WHERE id = ?");
  if (!row.bind(id).next()) return std::nullopt;
  return Answer{row.integer(0) != 0, row.optional_text(1)};
}

void SqliteMailbox::withdraw(std::int64_t id) { database_.query("DELETE FROM requests WHERE id = ?").bind(id).run(); }

void SqliteMailbox::clear() {
  database_.write([&] { database_.execute("DELETE FROM requests; DELETE FROM notices"); });
}

std::optional<SqliteMailbox::Request> SqliteMailbox::next_after(std::int64_t id) {
  Query row = database_.query("SELECT id, kind, argument FROM requests WHERE id > ? AND NOT is_answered ORDER BY id");
  if (!row.bind(id).next()) return std::nullopt;
  return Request{row.integer(0), row.text(1), row.text(2)};
}

void SqliteMailbox::answer(std::int64_t id, const std::optional<std::string>& refusal) {
  database_.query("UPDATE requests SET is_answered = 1, argument = NULL, refusal = ? WHERE id = ?")
      .bind(refusal, id)
      .run();
}

void SqliteMailbox::put_up(const Notices& notices) {
  database_.write([&] {
    for (const auto& [name, text] : notices)
      database_.query("INSERT OR REPLACE INTO notices VALUES (?,?)").bind(name, Bytes{text}).run();
  });
}

SqliteMailbox::Notices SqliteMailbox::notices() {
  Notices notices;
  for (Query row = database_.query("SELECT name, text FROM notices"); row.next();) notices[row.text(0)] = row.view(1);
  return notices;
}

}  // namespace bycatch::sqlite
