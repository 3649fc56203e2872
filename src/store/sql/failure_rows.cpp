#include "store/sql/failure_rows.hpp"

#include "core/text.hpp"
#include "json/headers.hpp"
#include "store/sql/encoding.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace bycatch::sql {
namespace {

/// Most dead letters are text and no more. Those go in many to a statement, which is much quicker.
constexpr std::size_t letters_per_statement = 64;
constexpr std::size_t removals_per_statement = 32;

class StoredBlob final : public Blob {
 public:
  StoredBlob(Database& database, std::int64_t id) : database_(database), id_(id) {
    Query row = database.query("SELECT size, is_text FROM blobs WHERE id = ?");
    if (!row.bind(id).next()) fatal("damaged_state", "the state is damaged: a record's bytes are missing");
    size_ = row.integer(0);
    is_text_ = row.integer(1) != 0;
  }

  std::int64_t id() const { return id_; }
  std::uint64_t size() const override { return size_; }
  void read(const std::function<void(std::string_view)>& take) const override {
    read_blob_parts(database_, id_, [&](std::string_view part) { is_text_ ? take(part) : take(decode_base64(part)); });
  }

 private:
  Database& database_;
  std::int64_t id_;
  std::uint64_t size_ = 0;
  bool is_text_ = false;
};

template <class T>
std::optional<T> only_if(bool condition, T value) {
  return condition ? std::optional(value) : std::nullopt;
}

}  // namespace

void read_blob_parts(Database& database, std::int64_t blob, const std::function<void(std::string_view)>& take) {
  for (std::int64_t last = 0, before = -1; std::exchange(before, last) != last;) {
    Query parts = database.query("SELECT text, id FROM blob_parts WHERE blob_id = ? AND id > ? ORDER BY id LIMIT 16");
    for (parts.bind(blob, last); parts.next(); last = parts.integer(1)) take(parts.view(0));
  }
}

void FailureWriter::add_letter(const detail::Failed& failed) {
  if (!last_letter_) last_letter_ = database_.resume_ids("dead_letters");
  const Row row = row_of(failed);
  index_.add_new(++*last_letter_, row.cause_id, row.stream_id, failed);
  const detail::Failed::Rare& rare = failed.rare();
  if (rare.blob || rare.envelope || rare.order_key != 0 || !rare.path.empty() || failed.element ||
      !is_text(failed.raw)) {
    insert_plain_letters();
    insert("dead_letters", failed, std::nullopt, 0);
    return;
  }
  plain_letters_.push_back(row);
  if (plain_letters_.size() == letters_per_statement) insert_plain_letters();
}

void FailureWriter::insert_plain_letters() {
  const auto statement = [](std::size_t rows) {
    return fmt::format(
        "INSERT OR FAIL INTO dead_letters (cause_id, stream_id, position, message, retry_count, first_seen_at, "
        "failed_at, raw_message) VALUES {}",
        fmt::join(std::vector<std::string_view>(rows, "(?,?,?,?,?,?,?,?)"), ","));
  };
  static const std::string one = statement(1);
  static const std::string many = statement(letters_per_statement);
  const std::size_t rows = plain_letters_.size() == letters_per_statement ? letters_per_statement : 1;
  for (std::size_t first = 0; first < plain_letters_.size(); first += rows) {
    Query query = database_.query(rows == 1 ? one : many);
    for (const Row& row : std::span(plain_letters_).subspan(first, rows)) {
      bind_common(query, row);
      query.bind(row.failed->raw);
    }
    query.run();
  }
  plain_letters_.clear();
}

void FailureWriter::bind_common(Query& query, const Row& row) {
  const detail::Failed& failed = *row.failed;
  query.bind(row.cause_id, row.stream_id, failed.position, failed.message, std::int64_t{failed.retry_count},
             failed.first_seen_at, failed.failed_at);
}

void FailureWriter::insert(std::string_view table, const detail::Failed& failed, std::optional<Time> due_at,
                           std::int64_t letter_id) {
  const detail::Failed::Rare& rare = failed.rare();
  const bool is_letter = table == "dead_letters";
  const bool raw_is_text = is_text(failed.raw);
  const std::string base64 = raw_is_text ? "" : base64_encode(failed.raw);
  const std::optional<std::string> element = failed.element ? std::optional(to_text(*failed.element)) : std::nullopt;
  const Envelope envelope = rare.envelope ? *rare.envelope : Envelope();
  const std::string headers = envelope.headers.empty() ? "" : json::headers_json(envelope.headers);

  std::string& statement = inserts_[table];
  if (statement.empty()) {
    statement = fmt::format(
        "INSERT OR FAIL INTO {} (cause_id, stream_id, position, message, retry_count, first_seen_at, failed_at, "
        "raw_message, raw_base64, blob_id, element, path, headers, key, order_key{}) "
        "VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?{})",
        table, is_letter ? "" : ", due_at, letter_id, turn, lane", is_letter ? "" : ",?,?,?,?");
  }
  Query query = database_.query(statement);
  bind_common(query, row_of(failed));
  query.bind(
      only_if<std::string_view>(!rare.blob && raw_is_text, failed.raw), only_if<std::string_view>(!raw_is_text, base64),
      rare.blob ? std::optional(use_blob(*rare.blob)) : std::nullopt, element,
      only_if<std::string_view>(!rare.path.empty(), rare.path), only_if<std::string_view>(!headers.empty(), headers));
  if (envelope.key) {
    query.bind(MaybeText{*envelope.key});
  } else {
    query.bind(envelope.key);
  }
  query.bind(only_if(rare.order_key != 0, rare.order_key));
  if (!is_letter) {
    query.bind(due_at, only_if(letter_id != 0, letter_id), rare.turn,
               std::int64_t{std::to_underlying(lane_of(failed))});
  }
  query.run();
}

void FailureWriter::update_letter(std::int64_t id, const detail::Failed& failed) {
  const std::int64_t cause = cause_id(*failed.cause);
  bycatch::insert(updated_, id);
  // Set apart, since an update that names an indexed column is slower for every letter.
  if (failed.rare().order_key != 0) held_again_.emplace_back(id, failed.rare().order_key);
  index_.add_again(id, cause, stream_id(*failed.stream), failed);
  const std::optional<std::string> element = failed.element ? std::optional(to_text(*failed.element)) : std::nullopt;
  database_
      .query(
          "UPDATE dead_letters SET first_cause_id = coalesce(first_cause_id, cause_id), cause_id = ?, message = ?, "
          "element = ?, path = nullif(?, ''), retry_count = retry_count + ?, failed_at = ? WHERE id = ?")
      .bind(cause, failed.message, element, failed.rare().path, std::int64_t{failed.retry_count} + 1, failed.failed_at,
            id)
      .run();
}

void FailureWriter::remove_rows(std::string_view table, std::int64_t first_id, std::int64_t last_id) {
  // Quicker than RETURNING, which gives a row for each, where few have a blob.
  const std::string rows = fmt::format("FROM {} WHERE id BETWEEN ? AND ?", table);
  release_blobs(database_.query("SELECT blob_id " + rows + " AND blob_id IS NOT NULL").bind(first_id, last_id));
  database_.query("DELETE " + rows).bind(first_id, last_id).run();
}

void FailureWriter::remove_pending(std::span<const std::int64_t> ids) {
  static const std::string statement = fmt::format("DELETE FROM pending WHERE id IN ({}) RETURNING blob_id",
                                                   fmt::join(std::vector(removals_per_statement, '?'), ","));
  for (std::size_t first = 0; first < ids.size(); first += removals_per_statement) {
    Query removed = database_.query(statement);
    for (std::size_t at = first; at < first + removals_per_statement; ++at)
      removed.bind(ids[std::min(at, ids.size() - 1)]);
    release_blobs(removed);
  }
}

void FailureWriter::release_blobs(Query& removed) {
  std::vector<std::int64_t> blobs;
  while (removed.next()) {
    if (!removed.is_null(0)) blobs.push_back(removed.integer(0));
  }
  for (const std::int64_t blob : blobs) {
    if (database_.integer("UPDATE blobs SET users = users - 1 WHERE id = ? RETURNING users", blob) != 0) continue;
    database_.query("DELETE FROM blob_parts WHERE blob_id = ?").bind(blob).run();
    database_.query("DELETE FROM blobs WHERE id = ?").bind(blob).run();
  }
}

void FailureWriter::finish() {
  insert_plain_letters();
  for (const auto& [block, bits] : updated_) index_.take_out(block, bits);
  for (const auto& [id, key] : held_again_)
    database_.query("UPDATE dead_letters SET order_key = ? WHERE id = ?").bind(key, id).run();
  index_.finish();
}

std::int64_t FailureWriter::cause_id(const detail::Cause& cause) {
  std::int64_t& id = ids_[&cause];
  if (id != 0) return id;
  const std::string_view category = name_of(cause.category);
  auto row =
      database_.integer("SELECT id FROM causes WHERE fingerprint = ? AND category = ? AND reason = ? AND trace = ?",
                        cause.group, category, cause.reason, cause.trace);
  if (!row) {
    row = database_.integer(
        "INSERT INTO causes (fingerprint, category, reason, trace, step, error_type, pattern) "
        "VALUES (?,?,?,?,?,?,?) RETURNING id",
        cause.group, category, cause.reason, cause.trace, cause.step, cause.type, cause.pattern);
  }
  return id = row.value();
}

std::int64_t FailureWriter::stream_id(const Stream& stream) {
  std::int64_t& id = ids_[&stream];
  if (id != 0) return id;
  const auto id_from = [&](std::string_view statement, const auto&... more) {
    return database_.integer(statement, stream.partition, stream.topic, Bytes{stream.context}, more...);
  };
  auto row = id_from("SELECT id FROM streams WHERE partition = ? AND topic = ? AND context = ?");
  if (!row)
    row = id_from("INSERT INTO streams (partition, topic, context, number) VALUES (?,?,?,?) RETURNING id",
                  partition_number(stream));
  return id = row.value();
}

std::int64_t FailureWriter::use_blob(const Blob& blob) {
  std::int64_t& id = ids_[&blob];
  if (const auto* const stored = dynamic_cast<const StoredBlob*>(&blob)) id = stored->id();
  if (id == 0) {
    const bool as_text = is_text(blob);
    id = database_
             .integer("INSERT INTO blobs (size, is_text, users) VALUES (?,?,0) RETURNING id",
                      static_cast<std::int64_t>(blob.size()), std::int64_t{as_text ? 1 : 0})
             .value();
    read_as_text(blob, as_text, [&](std::string_view part) {
      database_.query("INSERT INTO blob_parts (blob_id, text) VALUES (?,?)").bind(id, part).run();
    });
  }
  database_.query("UPDATE blobs SET users = users + 1 WHERE id = ?").bind(id).run();
  return id;
}

detail::Failed FailureReader::read(const Query& row) {
  detail::Failed failed;
  failed.cause = cause(row.integer(0));
  failed.stream = stream(row.integer(1));
  failed.position = row.integer(2);
  failed.message = row.view(3);
  failed.raw = row.is_null(8) ? row.text(4) : decode_base64(row.view(8));
  failed.retry_count = static_cast<int>(row.integer(5));
  failed.first_seen_at = row.time(6);
  failed.failed_at = row.time(7);
  if (!row.is_null(9)) failed.edit_rare().blob = std::make_shared<StoredBlob>(database_, row.integer(9));
  failed.element = row.optional_text(10);
  if (!row.is_null(11)) failed.edit_rare().path = row.view(11);
  if (!row.is_null(12) || !row.is_null(13)) {
    failed.edit_rare().envelope = std::make_shared<Envelope>(
        Envelope{row.optional_text(12), row.is_null(13) ? std::vector<Header>() : json::decode_headers(row.view(13))});
  }
  if (!row.is_null(14)) failed.edit_rare().order_key = row.integer(14);
  return failed;
}

detail::Failed FailureReader::read_waiting(const Query& row) {
  detail::Failed failed = read(row);
  detail::Failed::Rare& rare = failed.edit_rare();
  if (!row.is_null(column_count)) rare.due_at = row.time(column_count);
  rare.letter_id = row.integer(column_count + 1);
  rare.turn = row.integer(column_count + 2);
  rare.pending_id = row.integer(column_count + 3);
  return failed;
}

const std::shared_ptr<const detail::Cause>& FailureReader::cause(std::int64_t id) {
  if (causes_.size() > 10'000) causes_.clear();
  auto& known = causes_[id];
  if (known) return known;
  Query row = database_.query(
      "SELECT step, category, reason, error_type, pattern, trace, fingerprint FROM causes WHERE id = ?");
  if (!row.bind(id).next()) fatal("damaged_state", "the state is damaged: a failure's cause is missing");
  return known = std::make_shared<detail::Cause>(detail::Cause{row.text(0), decode_name(row.view(1), Category::fatal),
                                                               row.text(2), row.text(3), row.text(4), row.text(5),
                                                               row.text(6)});
}

const std::shared_ptr<const Stream>& FailureReader::stream(std::int64_t id) {
  auto& known = streams_[id];
  if (known) return known;
  Query row = database_.query("SELECT partition, topic, context FROM streams WHERE id = ?");
  if (!row.bind(id).next()) fatal("damaged_state", "the state is damaged: a failure's source is missing");
  return known = std::make_shared<Stream>(Stream{row.text(0), row.text(1), row.text(2)});
}

}  // namespace bycatch::sql
