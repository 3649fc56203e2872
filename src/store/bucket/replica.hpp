#pragma once

#include "store/bucket/journal.hpp"
#include "store/bucket/log.hpp"
#include "store/sqlite/database.hpp"

namespace bycatch::bucket {

inline constexpr const char* replica_file = "replica.db";

struct Home {
  FileSystem& files;
  std::string dir;  ///< The state folder.
  std::string url;
  std::string pipeline_name;

  /// Whether a process holds the folder's lock. It then keeps the replica fresh.
  bool is_in_use() const;
};

/// A connection to this machine's copy of a store whose truth is in a bucket. A write goes to the bucket's log before
/// it is committed here, so the copy may be behind but is never ahead, and may be thrown away.
class Replica final : public sqlite::Database {
 public:
  /// Creates an empty copy if there is none. It does not yet look at the bucket.
  explicit Replica(const Home& home);
  ~Replica() override;

  /// A quick look, which takes no lock.
  bool is_behind();
  void catch_up();
  /// Catches up, unless a run on this machine does.
  void refresh();
  /// False before the first run, and after a reset.
  bool has_pipeline() { return integer("SELECT count(*) FROM pipeline") != 0; }
  /// Makes this run the only one that can write, and creates the store if there is none. It is refused to a run that
  /// another has displaced.
  void claim(const std::string& run_id);
  /// Whether another has claimed the store since the last run in this folder did.
  bool is_displaced() {
    return integer("SELECT own_run != (SELECT run FROM claims ORDER BY id DESC) FROM replica") == 1;
  }
  /// Empties the store, whatever state it is in, and displaces any run.
  void clear(const std::string& run_id);

  std::string version() override;
  const Log& log() const { return log_; }

 private:
  class Recorded;
  /// Of the last entry that the copy holds.
  struct Position {
    std::int64_t number = 0;
    std::int64_t generation = 0;
    std::int64_t whole_bytes = 0;   ///< Of the last whole entry.
    std::int64_t change_bytes = 0;  ///< What the entries since then cost to read.
  };

  sql::Statement& statement(std::string_view sql) override;
  void begin(Access access) override;
  void commit() override;
  void roll_back() noexcept override;

  /// These change the copy alone.
  sql::Query local(std::string_view sql) { return sql::Query(sqlite::Database::statement(sql)); }
  void lock_copy();
  void write_locally(const std::function<void()>& work);
  void run_entries();
  void advance(const Log::Entry& entry);

  Position position();
  std::vector<std::string> stored_tables();
  void add_all_rows(Journal& journal);
  void add_claim(const std::string& run_id);
  void remove_obsolete(std::size_t most) noexcept;

  Home home_;
  Log log_;
  std::map<std::string, std::unique_ptr<sql::Statement>, std::less<>> recorded_;
  std::optional<Journal> journal_;  ///< Of the write that is under way.
  std::int64_t changes_before_ = 0;
  std::int64_t entries_run_ = 0;
  bool is_claiming_ = false;
  bool needs_whole_ = false;
  std::vector<std::string> obsolete_;
};

}  // namespace bycatch::bucket
