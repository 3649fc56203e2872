#include "store/postgres/mailbox.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace bycatch::postgres {

using sql::Query;

PostgresMailbox::PostgresMailbox(const std::string& url, std::string_view pipeline_name, std::optional<Copy> own)
    : database_(url, pipeline_name), own_(std::move(own)) {
  if (!own_) return;
  attend();
  database_.on_reconnect([this] { attend(); });
}

void PostgresMailbox::attend() {
  database_.execute("SET synchronous_commit = off");
  database_.write([&] {
    show_life(database_, database_
                             .integer("INSERT INTO copies (id, label) VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET "
                                      "label = ?2 RETURNING life",
                                      own_id(), own_.value().label)
                             .value());
  });
}

std::int64_t PostgresMailbox::post(std::string_view kind, std::string_view argument) {
  std::int64_t id = 0;
  database_.write([&] {
    id = database_.integer("SELECT nextval('request_ids')").value();
    database_.query("INSERT INTO requests (copy_id, id, kind, argument) SELECT id, ?, ?, ? FROM running_copies")
        .bind(id, kind, sql::Bytes{argument})
        .run();
  });
  return id;
}

// A copy that has ended is not waited for.
std::optional<sql::Mailbox::Answer> PostgresMailbox::answer_to(std::int64_t id) {
  Query row = database_.query(
      "SELECT bool_and(is_answered), min(refusal), count(refusal), count(*) FROM requests WHERE id = ? AND "
      "(is_answered OR copy_id IN (SELECT id FROM running_copies)) HAVING count(*) > 0");
  if (!row.bind(id).next()) return std::nullopt;
  Answer answer{row.integer(0) != 0, row.optional_text(1)};
  if (answer.refusal && row.integer(2) < row.integer(3))
    *answer.refusal += fmt::format("\n  that is the answer of {} of {} copies", row.integer(2), row.integer(3));
  return answer;
}

void PostgresMailbox::withdraw(std::int64_t id) { database_.query("DELETE FROM requests WHERE id = ?").bind(id).run(); }

// The counts of a copy that has ended are part of "this run" until all have ended.
void PostgresMailbox::clear() {
  database_.write([&] {
    database_.query("DELETE FROM copies WHERE id != ?1 AND NOT EXISTS (SELECT FROM running_copies WHERE id != ?1)")
        .bind(own_id())
        .run();
    for (const char* table : {"requests", "notices"}) {
      database_.query(fmt::format("DELETE FROM {} WHERE copy_id = ? OR copy_id NOT IN (SELECT id FROM copies)", table))
          .bind(own_id())
          .run();
    }
  });
}

std::optional<sql::Mailbox::Request> PostgresMailbox::next_after(std::int64_t id) {
  Query row = database_.query(
      "SELECT id, kind, argument FROM requests WHERE copy_id = ? AND id > ? AND NOT is_answered ORDER BY id LIMIT 1");
  if (!row.bind(own_id(), id).next()) return std::nullopt;
  return Request{row.integer(0), row.text(1), row.text(2)};
}

void PostgresMailbox::answer(std::int64_t id, const std::optional<std::string>& refusal) {
  database_.query("UPDATE requests SET is_answered = true, argument = NULL, refusal = ? WHERE copy_id = ? AND id = ?")
      .bind(refusal, own_id(), id)
      .run();
}

// One statement, which needs no turn at the write lock.
void PostgresMailbox::put_up(const Notices& notices) {
  const std::optional<std::string> id = shown_copy();
  if (!id || notices.empty()) return;
  Query query = database_.query(fmt::format(
      "INSERT INTO notices (copy_id, name, text) VALUES {} ON CONFLICT (copy_id, name) DO UPDATE SET text = "
      "excluded.text, put_up_at = now()",
      fmt::join(std::vector<std::string_view>(notices.size(), "(?,?,?)"), ",")));
  for (const auto& [name, text] : notices) query.bind(*id, name, text);
  query.run();
}

sql::Mailbox::Notices PostgresMailbox::notices() {
  const std::optional<std::string> id = shown_copy();
  return id ? notices_of(*id) : Notices();
}

std::optional<std::string> PostgresMailbox::shown_copy() {
  if (own_) return own_->id;
  Query row = database_.query(
      "SELECT copy_id FROM notices ORDER BY copy_id IN (SELECT id FROM running_copies) DESC, "
      "copy_id IN (SELECT copy_id FROM writers WHERE leads AND NOT is_void) DESC, put_up_at DESC LIMIT 1");
  return row.next() ? std::optional(row.text(0)) : std::nullopt;
}

sql::Mailbox::Notices PostgresMailbox::notices_of(std::string_view copy_id) {
  Notices notices;
  Query row = database_.query("SELECT name, text FROM notices WHERE copy_id = ?");
  for (row.bind(copy_id); row.next();) notices[row.text(0)] = row.view(1);
  return notices;
}

std::vector<sql::Mailbox::Running> PostgresMailbox::copies() {
  std::vector<Running> copies;
  Query copy = database_.query(
      "SELECT c.id, c.label, w.leads, w.id FROM running_copies c LEFT JOIN writers w ON w.copy_id = c.id AND NOT "
      "is_void "
      "ORDER BY c.label, c.id");
  while (copy.next()) {
    Running& running = copies.emplace_back(Running{notices_of(copy.view(0)), copy.text(1), copy.integer(2) != 0});
    running.is_own = own_ && own_->id == copy.view(0);
    Query held =
        database_.query("SELECT partition FROM holdings WHERE writer = ? ORDER BY length(partition), partition");
    for (held.bind(copy.view(3)); held.next();) running.partitions.push_back(held.text(0));
  }
  return copies;
}

}  // namespace bycatch::postgres
