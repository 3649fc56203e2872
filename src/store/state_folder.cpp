#include "store/state_folder.hpp"

#include "core/calendar.hpp"
#include "core/text.hpp"
#include "store/sqlite/schema.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

namespace bycatch {

StateFolder::StateFolder(FileSystem& files, std::string path) : files_(files), path_(std::move(path)) {
  while (path_.size() > 1 && path_.ends_with('/')) path_.pop_back();
}

bool StateFolder::has_store() const { return files_.info(store_path()).has_value(); }

void StateFolder::lock() {
  files_.make_directory(path_, /*is_private=*/true);
  // `clear` would remove these.
  if (!files_.info(path_ + "/lock") && !has_store() && (files_.info(path_ + "/cut") || files_.info(path_ + "/spool"))) {
    fatal(usage_error,
          fmt::format("{} holds a `cut` or `spool` that is not Bycatch's; give the state a folder of its own", path_));
  }
  std::unique_ptr<File> file = files_.open(path_ + "/lock", FileSystem::Mode::append_private);
  // A worker whose supervisor was killed holds the lock for a moment longer.
  for (int tries = 1; !file->try_lock(); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    if (tries < 50) continue;
    fatal("already_running", fmt::format("this pipeline is already running: {} is locked by {}", path_,
                                         printable(file->read_string(0, 200))));
  }
  file->truncate(0);
  file->write(fmt::format("process {}, since {}", ::getpid(), format_utc(Instant::of(Clock().now()).seconds)));
  lock_ = std::move(file);
}

bool StateFolder::is_locked_by_another() const {
  return files_.info(path_ + "/lock") && files_.open(path_ + "/lock", FileSystem::Mode::read)->is_locked_by_another();
}

std::unique_ptr<sqlite::SqliteStore> StateFolder::open_to_write(std::string_view pipeline_name, Clock& clock) const {
  // Made here so that it is private; SQLite gives its other files the same permissions, and syncs the folder.
  if (!has_store()) files_.open(store_path(), FileSystem::Mode::append_private);
  return sqlite::SqliteStore::open_to_write(store_path(), pipeline_name, clock);
}

std::unique_ptr<sqlite::SqliteStore> StateFolder::open_to_read() const {
  return has_store() ? sqlite::SqliteStore::open_to_read(store_path()) : nullptr;
}

std::unique_ptr<sqlite::Database> StateFolder::connect() const {
  if (!has_store()) return nullptr;
  auto database = std::make_unique<sqlite::Database>(store_path());
  database->allow_checkpoint_on_close(false);
  if (!sqlite::has_schema(*database)) return nullptr;
  // What is purged must be gone from the file too.
  database->execute("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON");
  return database;
}

bool StateFolder::has_spooled_input() const {
  return std::ranges::any_of(files_.list(path_ + "/spool"), [&](const std::string& name) {
    return files_.info(fmt::format("{}/spool/{}", path_, name)).value_or(FileInfo()).size > 0;
  });
}

void StateFolder::clear() const {
  // By name, since the user may keep other things here. Spools go first: without their checkpoints they are unreadable.
  // The alerts stay: their channels have yet to hear that they are over.
  for (const char* name :
       {"spool", "cut", "marks", "history", "flow", "state.db", "state.db-wal", "state.db-shm", "state.db-journal"}) {
    files_.remove(fmt::format("{}/{}", path_, name));
  }
  files_.sync_directory(path_);
}

}  // namespace bycatch
