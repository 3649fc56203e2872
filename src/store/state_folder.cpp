#include "store/state_folder.hpp"

#include "core/calendar.hpp"
#include "core/hash.hpp"
#include "core/host_name.hpp"
#include "core/random_id.hpp"
#include "core/text.hpp"
#include "store/bucket/presence.hpp"
#include "store/postgres/mailbox.hpp"
#include "store/postgres/store.hpp"
#include "store/postgres/user_query.hpp"
#include "store/sqlite/mailbox.hpp"
#include "store/sqlite/schema.hpp"
#include "store/sqlite/store.hpp"
#include "store/sqlite/user_query.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

namespace bycatch {
namespace {

constexpr const char* url_variable = "BYCATCH_STORE_URL";

/// The file `copy` marks a folder whose store is elsewhere. It holds a random token and then the pipeline's name.
constexpr std::size_t token_digits = 16;

std::string read_copy_file(const std::string& dir, FileSystem& files) {
  return files.info(dir + "/copy") ? files.open(dir + "/copy", FileSystem::Mode::read)->read_string(0, 1024) : "";
}

std::string process_label() { return fmt::format("process {} on {}", ::getpid(), host_name()); }

}  // namespace

std::optional<StateAddress> StateAddress::found_in(const std::string& dir, FileSystem& files) {
  if (files.info(dir + "/state.db")) return StateAddress{dir};
  if (files.info(fmt::format("{}/{}", dir, bucket::replica_file))) {
    const std::string note = files.open(dir + "/bucket", FileSystem::Mode::read)->read_string(0, 4096);
    const std::size_t end = note.find('\n');
    if (end != std::string::npos) return StateAddress{dir, note.substr(end + 1), note.substr(0, end)};
  }
  const std::string copy = read_copy_file(dir, files);
  if (copy.size() <= token_digits) return std::nullopt;
  const char* const url = std::getenv(url_variable);  // NOLINT(concurrency-mt-unsafe): nothing sets it
  if (url == nullptr || *url == '\0')
    fatal(usage_error, fmt::format("the store of {} is in PostgreSQL; give its URL in {}", dir, url_variable));
  return StateAddress{dir, url, copy.substr(token_digits)};
}

StateFolder::StateFolder(FileSystem& files, StateAddress address) : files_(files), address_(std::move(address)) {
  while (path().size() > 1 && path().ends_with('/')) address_.dir.pop_back();
}

bool StateFolder::is_in_bucket() const { return bucket::is_url(store_url()); }

bucket::Home StateFolder::home() const { return {files_, path(), store_url(), address_.pipeline_name}; }

std::string StateFolder::file_path() const {
  return fmt::format("{}/{}", path(), is_in_bucket() ? bucket::replica_file : "state.db");
}

std::unique_ptr<bucket::Replica> StateFolder::fresh_replica() const {
  auto replica = std::make_unique<bucket::Replica>(home());
  lock_ ? replica->catch_up() : replica->refresh();
  return replica->has_pipeline() ? std::move(replica) : nullptr;
}

std::string StateFolder::store_path() const {
  return is_shared() ? "postgres:" + postgres::schema_of(address_.pipeline_name) : file_path();
}

bool StateFolder::has_store() const {
  return !store_url().empty() ? connect() != nullptr : files_.info(store_path()).has_value();
}

void StateFolder::lock(bool source_is_shared) {
  files_.make_directory(path(), /*is_private=*/true);
  const auto has = [&](const char* name) { return files_.info(fmt::format("{}/{}", path(), name)).has_value(); };
  // `clear` would remove these.
  if (!has("lock") && !has("state.db") && (has("cut") || has("spool") || has("copies"))) {
    fatal(usage_error,
          fmt::format("{} holds a `cut`, `spool` or `copies` that is not Bycatch's; give the state a folder of its own",
                      path()));
  }
  if (!store_url().empty() && has("state.db")) {
    fatal(
        usage_error,
        fmt::format("{} holds an SQLite store, which `store` would leave behind with its checkpoints and dead letters\n"
                    "  to start anew, give another `state_dir`",
                    path()));
  }
  if (is_shared() && source_is_shared) {
    std::string slot = path();
    for (int number = 2; !try_lock(slot, 10); ++number) {
      slot = fmt::format("{}/copies/{}", path(), number);
      files_.make_directory(slot, /*is_private=*/true);
    }
    address_.dir = slot;
  } else if (!try_lock(path(), 50)) {
    fatal("already_running",
          fmt::format("this pipeline is already running: {} is locked by {}", path(),
                      printable(files_.open(path() + "/lock", FileSystem::Mode::read)->read_string(0, 200))));
  }
  if (is_shared()) name_copy();
  if (is_in_bucket()) {
    copy_id_ = random_id();
    copy_label_ = process_label();
  }
}

bool StateFolder::try_lock(const std::string& dir, int tries) {
  std::unique_ptr<File> file = files_.open(dir + "/lock", FileSystem::Mode::append_private);
  // A worker whose supervisor was killed holds the lock for a moment longer.
  while (!file->try_lock()) {
    if (--tries == 0) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  file->truncate(0);
  file->write(fmt::format("process {}, since {}", ::getpid(), format_utc(Instant::of(Clock().now()).seconds)));
  lock_ = std::move(file);
  return true;
}

void StateFolder::name_copy() {
  std::string copy = read_copy_file(path(), files_);
  if (copy.size() <= token_digits || copy.substr(token_digits) != address_.pipeline_name) {
    copy = random_id() + address_.pipeline_name;
    const std::unique_ptr<File> file = files_.open(path() + "/copy", FileSystem::Mode::append_private);
    file->truncate(0);
    file->write(copy);
    file->sync();
    files_.sync_directory(path());
  }
  // With the machine's name, since a folder may be cloned with a disk image.
  copy_id_ = hex_of(hash_of(copy + host_name()));
  copy_label_ = process_label();
}

std::vector<std::string> StateFolder::slots() const {
  std::vector<std::string> dirs{path()};
  if (!is_shared()) return dirs;
  for (const std::string& name : files_.list(path() + "/copies"))
    dirs.push_back(fmt::format("{}/copies/{}", path(), name));
  return dirs;
}

bool StateFolder::is_locked_by_another() const {
  const auto is_locked = [&](const std::string& dir) {
    return files_.info(dir + "/lock") && files_.open(dir + "/lock", FileSystem::Mode::read)->is_locked_by_another();
  };
  if (std::ranges::any_of(slots(), is_locked)) return true;
  if (is_in_bucket()) return run_elsewhere().has_value();
  if (is_shared() && !lookout_) lookout_ = connect();
  return lookout_ && postgres::running_copy(*lookout_);
}

std::optional<std::string> StateFolder::run_elsewhere() const {
  if (!is_in_bucket()) return std::nullopt;
  const Duration now = Clock().steady();
  if (looked_elsewhere_at_ && now - *looked_elsewhere_at_ < std::chrono::seconds(1)) return run_elsewhere_;
  const std::optional<bucket::Presence::Run> run = bucket::Presence::elsewhere(home());
  // Commands read how that run stands from the copy here.
  if ((run || run_elsewhere_) && fresh_replica() && run && !home().is_in_use()) mailbox()->put_up(run->notices);
  run_elsewhere_ = run ? std::optional(run->label) : std::nullopt;
  looked_elsewhere_at_ = now;
  return run_elsewhere_;
}

std::unique_ptr<sql::SqlStore> StateFolder::open_to_write(std::string_view pipeline_name, Clock& clock) const {
  if (is_in_bucket()) {
    auto replica = std::make_unique<bucket::Replica>(home());
    replica->claim(copy_id_);
    return std::make_unique<sqlite::SqliteStore>(std::move(replica), &clock,
                                                 std::make_shared<bucket::Presence>(home(), copy_label_));
  }
  if (is_shared())
    return postgres::PostgresStore::open_to_write(store_url(), pipeline_name, {copy_id_, copy_label_}, clock);
  // Made here so that it is private; SQLite gives its other files the same permissions, and syncs the folder.
  if (!has_store()) files_.open(store_path(), FileSystem::Mode::append_private);
  return sqlite::SqliteStore::open_to_write(store_path(), pipeline_name, clock);
}

std::unique_ptr<sql::SqlStore> StateFolder::open_to_read() const {
  if (is_shared()) return postgres::PostgresStore::open_to_read(store_url(), address_.pipeline_name);
  return has_store() ? sqlite::SqliteStore::open_to_read(file_path()) : nullptr;
}

std::unique_ptr<sql::Database> StateFolder::connect() const {
  if (is_in_bucket()) return fresh_replica();
  if (is_shared()) {
    auto database = std::make_unique<postgres::Database>(store_url(), address_.pipeline_name);
    return postgres::has_schema(*database) ? std::move(database) : nullptr;
  }
  if (!has_store()) return nullptr;
  auto database = std::make_unique<sqlite::Database>(store_path());
  database->allow_checkpoint_on_close(false);
  if (!sqlite::has_schema(*database)) return nullptr;
  // What is purged must be gone from the file too.
  database->execute("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON");
  // A run has seen to that as it started.
  if (!is_locked_by_another()) database->make_log_durable_before_writing();
  return database;
}

std::unique_ptr<sql::Mailbox> StateFolder::mailbox() const {
  if (!is_shared()) return std::make_unique<sqlite::SqliteMailbox>(store_path());
  return std::make_unique<postgres::PostgresMailbox>(store_url(), address_.pipeline_name, std::nullopt);
}

std::unique_ptr<sql::Mailbox> StateFolder::own_mailbox() const {
  if (!is_shared()) return mailbox();
  return std::make_unique<postgres::PostgresMailbox>(store_url(), address_.pipeline_name,
                                                     postgres::Copy{copy_id_, copy_label_});
}

void StateFolder::run_user_query(const std::string& text, const sql::MaskedColumn& masked,
                                 const sql::TakeRow& take) const {
  is_shared() ? postgres::run_user_query(store_url(), address_.pipeline_name, text, masked, take)
              : sqlite::run_user_query(store_path(), text, masked, take);
}

bool StateFolder::has_spooled_input() const {
  return std::ranges::any_of(files_.list(path() + "/spool"), [&](const std::string& name) {
    return files_.info(fmt::format("{}/spool/{}", path(), name)).value_or(FileInfo()).size > 0;
  });
}

void StateFolder::clear() const {
  if (is_in_bucket()) {
    // The copy may be what is damaged. Afterwards it would still hold the old bytes in its free pages.
    files_.remove(file_path());
    bucket::Replica(home()).clear(copy_id_);
    for (const char* suffix : {"", "-wal", "-shm"}) files_.remove(file_path() + suffix);
  }
  if (is_shared()) {
    postgres::Database database(store_url(), address_.pipeline_name);
    if (postgres::has_schema(database)) postgres::empty_schema(database);
    for (const std::string& slot : slots()) {
      for (const char* name : {"cut", "marks", "history", "flow"}) files_.remove(fmt::format("{}/{}", slot, name));
    }
  }
  // By name, since the user may keep other things here. Spools go first: without their checkpoints they are unreadable.
  // The alerts stay: their channels have yet to hear that they are over.
  for (const char* name :
       {"spool", "cut", "marks", "history", "flow", "state.db", "state.db-wal", "state.db-shm", "state.db-journal"}) {
    files_.remove(fmt::format("{}/{}", path(), name));
  }
  files_.sync_directory(path());
}

std::unique_ptr<sql::Database> empty_store() {
  auto database = std::make_unique<sqlite::Database>(":memory:");
  sqlite::create_schema(*database, "");
  return database;
}

}  // namespace bycatch
