#pragma once

#include "store/letter.hpp"
#include "store/sql/letter_index.hpp"

#include <span>
#include <unordered_map>

namespace bycatch::sql {

/// As they are stored: as text, or in base64.
void read_blob_parts(Database& database, std::int64_t blob, const std::function<void(std::string_view)>& take);

/// Writes failures as rows, within one transaction. Dead letters, pending retries and prepared failures have the same
/// columns.
class FailureWriter {
 public:
  explicit FailureWriter(Database& database) : database_(database), index_(database) {}

  /// In order. The failures must outlive `finish`.
  void add_letter(const detail::Failed& failed);
  /// `letter_id` is 0 unless it is a replay.
  void add_waiting(std::string_view table, const detail::Failed& failed, std::optional<Time> due_at,
                   std::int64_t letter_id) {
    insert(table, failed, due_at, letter_id);
  }
  /// A replayed letter failed again: it keeps its id, its bytes and when it was first seen.
  void update_letter(std::int64_t id, const detail::Failed& failed);
  /// Deletes rows, and the blobs that only they used.
  void remove_rows(std::string_view table, std::int64_t first_id, std::int64_t last_id);
  void remove_pending(std::span<const std::int64_t> ids);
  void finish();

 private:
  struct Row {
    const detail::Failed* failed;
    std::int64_t cause_id;
    std::int64_t stream_id;
  };

  Row row_of(const detail::Failed& failed) { return {&failed, cause_id(*failed.cause), stream_id(*failed.stream)}; }
  void insert(std::string_view table, const detail::Failed& failed, std::optional<Time> due_at, std::int64_t letter_id);
  void insert_plain_letters();
  void release_blobs(Query& removed);
  static void bind_common(Query& query, const Row& row);
  std::int64_t cause_id(const detail::Cause& cause);
  std::int64_t stream_id(const Stream& stream);
  std::int64_t use_blob(const Blob& blob);

  Database& database_;
  std::unordered_map<const void*, std::int64_t> ids_;  ///< Of the causes, streams and blobs met so far.
  std::map<std::string_view, std::string> inserts_;    ///< The statement for each table.
  LetterIndex index_;
  std::optional<std::int64_t> last_letter_;
  LetterSet updated_;
  std::vector<std::pair<std::int64_t, std::int64_t>> held_again_;  ///< Letter and key.
  std::vector<Row> plain_letters_;
};

/// Reads such rows. Select `columns` first; the blobs that it gives need the database to stay open.
class FailureReader {
 public:
  static constexpr std::string_view columns =
      "cause_id, stream_id, position, message, raw_message, retry_count, first_seen_at, failed_at, raw_base64, "
      "blob_id, element, path, key, headers, order_key";
  static constexpr std::string_view waiting_columns = "due_at, letter_id, turn, id";
  static constexpr int column_count = 15;

  explicit FailureReader(Database& database) : database_(database) {}
  detail::Failed read(const Query& row);
  /// Of a row that goes on with `waiting_columns`.
  detail::Failed read_waiting(const Query& row);
  const std::shared_ptr<const detail::Cause>& cause(std::int64_t id);

 private:
  const std::shared_ptr<const Stream>& stream(std::int64_t id);

  Database& database_;
  std::unordered_map<std::int64_t, std::shared_ptr<const detail::Cause>> causes_;
  std::unordered_map<std::int64_t, std::shared_ptr<const Stream>> streams_;
};

}  // namespace bycatch::sql
