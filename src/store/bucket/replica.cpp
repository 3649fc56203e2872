#include "store/bucket/replica.hpp"

#include "store/sqlite/schema.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sqlite3.h>

#include <thread>
#include <utility>

namespace bycatch::bucket {
namespace {

/// What one more request is worth in bytes. Without it, a long row of small entries would be slow to read.
constexpr std::int64_t entry_cost_bytes = 256 << 10;
constexpr std::int64_t least_change_bytes = 64 * entry_cost_bytes;

/// `claims` is a part of the store. `replica` is this machine's own, as `requests` and `notices` are.
constexpr const char* replica_tables = R"(
DELETE FROM pipeline;
CREATE TABLE claims (id INTEGER PRIMARY KEY, run TEXT NOT NULL);
CREATE TABLE replica (number INTEGER, generation INTEGER, whole_bytes INTEGER, change_bytes INTEGER, own_run TEXT);
INSERT INTO replica VALUES (0, 0, 0, 0, NULL);
)";

/// By folder, the last number that this process tried to write. If the copy is short of it, that write may yet land.
class Attempts {
 public:
  static void note(const std::string& dir, std::int64_t number) {
    const std::scoped_lock lock(mutex_);
    numbers_[dir] = number;
  }
  static std::int64_t last(const std::string& dir) {
    const std::scoped_lock lock(mutex_);
    return numbers_[dir];
  }

 private:
  static inline std::mutex mutex_;
  static inline std::map<std::string, std::int64_t> numbers_;
};

/// It gets its name when it is complete, since several commands may come to an empty folder at once.
std::string existing_replica(const Home& home) {
  const std::string path = fmt::format("{}/{}", home.dir, replica_file);
  if (home.files.info(path)) return path;
  home.files.make_directory(home.dir, /*is_private=*/true);
  const std::unique_ptr<File> note = home.files.open(home.dir + "/bucket", FileSystem::Mode::append_private);
  while (!note->try_lock()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  if (home.files.info(path)) return path;
  note->truncate(0);
  note->write(fmt::format("{}\n{}", home.pipeline_name, home.url));
  const std::string draft = path + ".new";
  for (const char* suffix : {"-wal", "-shm", ".new", ".new-wal", ".new-shm"}) home.files.remove(path + suffix);
  home.files.open(draft, FileSystem::Mode::append_private);
  {
    sqlite::Database database(draft);
    sqlite::create_schema(database, home.pipeline_name);
    database.execute(replica_tables);
  }
  home.files.rename(draft, path);
  return path;
}

BoundValue value_in(sqlite3_stmt* row, int column) {
  using enum sql::Statement::Type;
  const int type = sqlite3_column_type(row, column);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return {integer, sqlite3_column_int64(row, column)};
  const auto* const data = static_cast<const char*>(sqlite3_column_blob(row, column));
  return {type == SQLITE_BLOB ? bytes : text, 0, {data, static_cast<std::size_t>(sqlite3_column_bytes(row, column))}};
}

}  // namespace

bool Home::is_in_use() const {
  return files.info(dir + "/lock") && files.open(dir + "/lock", FileSystem::Mode::read)->is_locked_by_another();
}

/// A statement that writes, and puts each of its uses in the journal.
class Replica::Recorded final : public sql::Statement {
 public:
  Recorded(Replica& replica, std::string_view text, sql::Statement& real)
      : replica_(replica), text_(text), real_(real) {}

  void bind(int parameter, std::int64_t number) override { value(parameter) = {Type::integer, number}; }
  void bind(int parameter, Type type, std::string_view bytes) override { value(parameter) = {type, 0, bytes}; }
  void bind_null(int parameter, Type /*type*/) override { value(parameter) = {}; }

  /// SQLite makes all of a statement's changes in its first step.
  bool next() override {
    if (!std::exchange(has_begun_, true)) start();
    return real_.next();
  }
  void run() override {
    if (!replica_.journal_) return replica_.write([&] { run(); });
    while (next()) {
    }
  }
  void reset() noexcept override {
    real_.reset();
    values_.clear();
    has_begun_ = false;
  }

  bool is_null(int column) const override { return real_.is_null(column); }
  std::int64_t integer(int column) const override { return real_.integer(column); }
  std::string_view view(int column) const override { return real_.view(column); }

 private:
  BoundValue& value(int parameter) {
    if (std::ssize(values_) < parameter) values_.resize(parameter);
    return values_[parameter - 1];
  }
  /// Values are bound only now, since catching up may have used the same statement.
  void start() {
    if (!replica_.journal_)
      fatal("internal", "a statement that writes and gives rows needs a transaction; this is a bug");
    replica_.journal_->add(text_, values_);
    for (int parameter = 0; const auto& [type, number, bytes] : values_) {
      ++parameter;
      if (type) type == Type::integer ? real_.bind(parameter, number) : real_.bind(parameter, *type, bytes);
    }
  }

  Replica& replica_;
  std::string text_;
  sql::Statement& real_;
  std::vector<BoundValue> values_;
  bool has_begun_ = false;
};

Replica::Replica(const Home& home)
    : sqlite::Database(existing_replica(home)), home_(home), log_(home.url, home.pipeline_name) {
  sqlite::has_schema(*this);
  // A commit that a power cut takes from the copy is read from the bucket again.
  execute("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = 67108864");
  // Statements come from the bucket, and must reach no other file.
  sqlite3_limit(handle(), SQLITE_LIMIT_ATTACHED, 0);
  check(sqlite3_db_config(handle(), SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr));
}

Replica::~Replica() { remove_obsolete(obsolete_.size()); }

sql::Statement& Replica::statement(std::string_view sql) {
  if (const auto known = recorded_.find(sql); known != recorded_.end()) return *known->second;
  sql::Statement& real = sqlite::Database::statement(sql);
  if (!changes_rows(real)) return real;
  return *recorded_.emplace(sql, std::make_unique<Recorded>(*this, sql, real)).first->second;
}

Replica::Position Replica::position() {
  sql::Query row = local("SELECT number, generation, whole_bytes, change_bytes FROM replica");
  row.next();
  return {row.integer(0), row.integer(1), row.integer(2), row.integer(3)};
}

std::string Replica::version() { return fmt::format("{} {}", sqlite::Database::version(), entries_run_); }

/// Another connection holds the lock while it talks to the bucket, so a long wait for it is an outage.
void Replica::lock_copy() {
  try {
    sqlite::Database::begin(Access::write);
  } catch (const Exception&) {
    if (sqlite3_errcode(handle()) != SQLITE_BUSY) throw;
    fatal(setback_error, fmt::format("a write to the store in {} is taking long", log_.url()));
  }
}

bool Replica::is_behind() { return log_.has(position().number + 1); }

void Replica::write_locally(const std::function<void()>& work) {
  lock_copy();
  try {
    work();
    sqlite::Database::commit();
  } catch (...) {
    roll_back();
    throw;
  }
}

void Replica::catch_up() {
  write_locally([&] { run_entries(); });
}

void Replica::refresh() {
  if (!home_.is_in_use()) return catch_up();
  // Whoever reads now may act on it, so a write whose reply was lost must first be found, or lose its number.
  if (position().number < Attempts::last(home_.dir)) {
    write([&] {
      if (position().number < Attempts::last(home_.dir)) query("UPDATE pipeline SET epoch = epoch").run();
    });
  }
}

void Replica::run_entries() {
  const Position at = position();
  for (const Log::Entry& entry : log_.entries_after(at.number, at.generation)) {
    run_journal(log_.objects(), entry.object,
                [&](std::string_view sql) -> sql::Statement& { return sqlite::Database::statement(sql); });
    advance(entry);
    ++entries_run_;
  }
}

void Replica::advance(const Log::Entry& entry) {
  const Position at = position();
  const auto bytes = static_cast<std::int64_t>(entry.object.size);
  local("UPDATE replica SET number = ?, generation = ?, whole_bytes = ?, change_bytes = ?")
      .bind(entry.number, entry.object.generation, entry.is_whole() ? bytes : at.whole_bytes,
            entry.is_whole() ? std::int64_t{0} : at.change_bytes + bytes + entry_cost_bytes)
      .run();
}

void Replica::begin(Access access) {
  if (access == Access::read) return sqlite::Database::begin(access);
  lock_copy();
  try {
    if (!needs_whole_ && is_behind()) run_entries();
    if (!is_claiming_ && is_displaced() && home_.is_in_use()) {
      fatal("displaced",
            fmt::format("another run or a reset has taken over the store in {}, so this run stops", log_.url()));
    }
    journal_.emplace(home_.files, home_.dir);
    changes_before_ = sqlite3_total_changes64(handle());
  } catch (...) {
    roll_back();
    throw;
  }
}

void Replica::commit() {
  if (journal_ && sqlite3_total_changes64(handle()) != changes_before_) {
    const Position at = position();
    // So all that is ever uploaded stays within a small multiple of the changes themselves.
    const bool is_whole =
        needs_whole_ || at.number == 0 || at.change_bytes > std::max(at.whole_bytes, least_change_bytes);
    if (is_whole) add_all_rows(journal_.emplace(home_.files, home_.dir));
    Attempts::note(home_.dir, at.number + 1);
    advance(log_.append(at.number + 1, journal_->bytes(), is_whole));
    if (is_whole) {
      obsolete_.clear();
      for (Log::Entry& entry : log_.entries_from(0)) {
        if (entry.number <= at.number) obsolete_.push_back(std::move(entry.object.name));
      }
    }
  }
  const bool was_write = journal_.has_value();
  journal_.reset();
  sqlite::Database::commit();
  if (was_write) remove_obsolete(2);
}

void Replica::roll_back() noexcept {
  journal_.reset();
  sqlite::Database::roll_back();
}

/// A few at a time, so that no commit waits for all.
void Replica::remove_obsolete(std::size_t most) noexcept {
  try {
    for (; most > 0 && !obsolete_.empty(); --most, obsolete_.pop_back()) log_.objects().remove(obsolete_.back());
  } catch (...) {
    obsolete_.clear();  // The next whole entry finds them again.
  }
}

/// The counters of ids are last, since adding rows moves them.
std::vector<std::string> Replica::stored_tables() {
  std::vector<std::string> names;
  for (sql::Query row = local("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('replica', "
                              "'requests', 'notices') ORDER BY name = 'sqlite_sequence'");
       row.next();) {
    names.push_back(row.text(0));
  }
  return names;
}

void Replica::add_all_rows(Journal& journal) {
  for (const std::string& table : stored_tables()) {
    const char* const which = table == "sqlite_sequence" ? " WHERE name != 'requests'" : "";
    journal.add(fmt::format("DELETE FROM {}{}", table, which), {});
    sqlite3_stmt* row = nullptr;
    check(sqlite3_prepare_v2(handle(), fmt::format("SELECT * FROM {}{}", table, which).c_str(), -1, &row, nullptr));
    const std::shared_ptr<sqlite3_stmt> finalizes(row, sqlite3_finalize);
    std::vector<BoundValue> values(sqlite3_column_count(row));
    const std::string insert =
        fmt::format("INSERT INTO {} VALUES ({})", table, fmt::join(std::string(values.size(), '?'), ","));
    for (int code = 0; (code = sqlite3_step(row)) != SQLITE_DONE;) {
      if (code != SQLITE_ROW) check(code);
      for (int column = 0; BoundValue& value : values) value = value_in(row, column++);
      journal.add(insert, values);
    }
  }
}

void Replica::add_claim(const std::string& run_id) {
  query("INSERT INTO claims (run) VALUES (?)").bind(run_id).run();
  query("DELETE FROM claims WHERE run = ? AND id < (SELECT max(id) FROM claims)").bind(run_id).run();
  query("DELETE FROM claims WHERE id IN (SELECT id FROM claims ORDER BY id DESC LIMIT -1 OFFSET 1000)").run();
  local("UPDATE replica SET own_run = ?").bind(run_id).run();
}

// The claim takes the next number, so no earlier write can land after it.
void Replica::claim(const std::string& run_id) {
  catch_up();
  is_claiming_ = !integer("SELECT 1 FROM claims WHERE run = ?", run_id);
  // The reply to this run's first claim may have been lost.
  if (!is_claiming_) local("UPDATE replica SET own_run = ?").bind(run_id).run();
  write([&] {
    add_claim(run_id);
    if (has_pipeline()) return;
    // The store's id is random, so it cannot be made again from its statement.
    needs_whole_ = true;
    sqlite::add_pipeline_row(*this, home_.pipeline_name);
  });
  is_claiming_ = needs_whole_ = false;
}

void Replica::clear(const std::string& run_id) {
  try {
    catch_up();
  } catch (const Exception& exception) {
    if (exception.error().type != "damaged_state") throw;
    const std::vector<Log::Entry> entries = log_.entries_from(0);
    local("UPDATE replica SET number = ?").bind(entries.empty() ? std::int64_t{0} : entries.back().number).run();
  }
  is_claiming_ = needs_whole_ = true;
  // The numbers go on, so that the copies on other machines hear of it.
  write([&] {
    for (const std::string& table : stored_tables()) {
      if (table != "claims") query("DELETE FROM " + table).run();
    }
    add_claim(run_id);
  });
  is_claiming_ = needs_whole_ = false;
}

}  // namespace bycatch::bucket
