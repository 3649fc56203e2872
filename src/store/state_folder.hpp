#pragma once

#include "io/file_system.hpp"
#include "store/sqlite/store.hpp"

namespace bycatch {

/// The folder that holds one pipeline's store, lock and spools.
class StateFolder {
 public:
  StateFolder(FileSystem& files, std::string path);

  const std::string& path() const { return path_; }
  std::string store_path() const { return path_ + "/state.db"; }
  /// Empty, since the store is in the folder.
  std::string store_url() const { return {}; }
  bool has_store() const;

  /// Creates the folder, and makes this the only writer for as long as this object lives.
  void lock();
  bool is_locked_by_another() const;

  /// Needs the lock.
  std::unique_ptr<sqlite::SqliteStore> open_to_write(std::string_view pipeline_name, Clock& clock) const;
  /// Null if the pipeline has never run.
  std::unique_ptr<sqlite::SqliteStore> open_to_read() const;
  /// For work on dead letters beside a run, with no need of the lock. Null if the pipeline has never run.
  std::unique_ptr<sqlite::Database> connect() const;

  /// Whether input that was taken from a pipe is still waiting.
  bool has_spooled_input() const;
  /// Needs the lock.
  void clear() const;

 private:
  FileSystem& files_;
  std::string path_;
  std::unique_ptr<File> lock_;
};

}  // namespace bycatch
