#pragma once

#include "engine/engine.hpp"
#include "io/file_system.hpp"
#include "store/sql/mailbox.hpp"
#include "store/sql/store.hpp"
#include "store/sql/user_query.hpp"

namespace bycatch {
namespace bucket {
struct Home;
class Replica;
}  // namespace bucket

/// Where one pipeline's state is.
struct StateAddress {
  std::string dir;
  std::string store_url{};  ///< Of PostgreSQL, and then a secret, or of a bucket. Empty if the store is in the folder.
  std::string pipeline_name{};  ///< Needed with a URL.

  static StateAddress of(const Companion::Site& site) {
    return {site.context.state_dir, site.context.store_url, site.pipeline_name};
  }
  /// Of a folder that a run has used, if it is one. The URL is not kept there, so it comes from the environment.
  static std::optional<StateAddress> found_in(const std::string& dir, FileSystem& files);
};

/// The folder that holds one pipeline's lock and spools, and the way to its store.
class StateFolder {
 public:
  StateFolder(FileSystem& files, StateAddress address);
  StateFolder(FileSystem& files, std::string path) : StateFolder(files, StateAddress{std::move(path)}) {}

  const StateAddress& address() const { return address_; }
  const std::string& path() const { return address_.dir; }
  const std::string& store_url() const { return address_.store_url; }
  /// Whether the store is in PostgreSQL, where copies can use it side by side.
  bool is_shared() const { return !store_url().empty() && !is_in_bucket(); }
  bool is_in_bucket() const;
  /// For people: the file, or the schema.
  std::string store_path() const;
  bool has_store() const;

  /// Creates the folder, and makes this its only writer for as long as this object lives. If the store is shared and
  /// the source is too, a folder that is taken gives way to a free one below it, which becomes `path`.
  void lock(bool source_is_shared = false);
  /// Whether a copy runs, on any machine.
  bool is_locked_by_another() const;
  /// With a store in a bucket: the run on another machine, if there is one. No request reaches it.
  std::optional<std::string> run_elsewhere() const;

  /// Needs the lock.
  std::unique_ptr<sql::SqlStore> open_to_write(std::string_view pipeline_name, Clock& clock) const;
  /// Null if the pipeline has never run.
  std::unique_ptr<sql::SqlStore> open_to_read() const;
  /// For work on dead letters beside a run, with no need of the lock. Null if the pipeline has never run.
  std::unique_ptr<sql::Database> connect() const;
  // These three need a store that exists.
  std::unique_ptr<sql::Mailbox> mailbox() const;
  /// That of the copy that has the lock.
  std::unique_ptr<sql::Mailbox> own_mailbox() const;
  /// One statement that a user wrote, which can change nothing. With `masked`, a record's values can be reached through
  /// that alone.
  void run_user_query(const std::string& text, const sql::MaskedColumn& masked, const sql::TakeRow& take) const;

  /// Whether input that was taken from a pipe is still waiting.
  bool has_spooled_input() const;
  /// Needs the lock. It is refused while a copy runs elsewhere.
  void clear() const;

 private:
  bool try_lock(const std::string& dir, int tries);
  void name_copy();
  bucket::Home home() const;
  /// The SQLite file, which for a store in a bucket is only a copy.
  std::string file_path() const;
  /// Null if the pipeline has never run.
  std::unique_ptr<bucket::Replica> fresh_replica() const;
  /// The folder itself, and those of further copies on this machine.
  std::vector<std::string> slots() const;

  FileSystem& files_;
  StateAddress address_;
  std::unique_ptr<File> lock_;
  std::string copy_id_;
  std::string copy_label_;
  mutable std::shared_ptr<sql::Database> lookout_;  ///< Commands ask many times a second whether a copy runs.
  mutable std::optional<std::string> run_elsewhere_;
  mutable std::optional<Duration> looked_elsewhere_at_;
};

/// What a pipeline that has never run would have.
std::unique_ptr<sql::Database> empty_store();

}  // namespace bycatch
