#pragma once

#include <bycatch/time.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bycatch {

struct FileInfo {
  enum class Kind : std::uint8_t { regular, directory, stream };
  Kind kind = Kind::regular;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::int64_t changed_ns = 0;  ///< Moves with every write, and cannot be set back.

  bool is_same_file(const FileInfo& other) const { return device == other.device && inode == other.inode; }
};

/// An open file. Each method throws a fatal error that names the file. Thread-safe, as the system's calls are.
class File {
 public:
  virtual ~File() = default;

  /// Reads from the current position. Fewer bytes than asked are no error; none means the end.
  virtual std::size_t read(char* into, std::size_t bytes) = 0;
  virtual std::size_t read_at(std::uint64_t offset, char* into, std::size_t bytes) = 0;
  /// Whether `read` would return at once, after waiting up to `limit` for that.
  virtual bool wait_readable(Duration limit) = 0;
  /// Appends all the bytes.
  virtual void write(std::string_view bytes) = 0;
  /// A hint that makes the next `sync` quicker.
  virtual void start_writeback() = 0;
  /// After a failure, what was written may be lost even if a later call succeeds.
  virtual void sync() = 0;
  virtual void truncate(std::uint64_t size) = 0;
  /// A hint that the first `bytes` will never be read again, and need no disk space.
  virtual void forget_before(std::uint64_t bytes) = 0;
  virtual FileInfo info() = 0;

  /// Takes an exclusive lock that lasts until the file is closed or the process dies.
  virtual bool try_lock() = 0;
  virtual bool is_locked_by_another() = 0;

  /// A note that stays with the file, where its file system has extended attributes. Empty removes it.
  virtual void set_owner_note(const std::string& note) = 0;
  virtual std::string owner_note() = 0;

  /// Up to `bytes` from `offset`.
  std::string read_string(std::uint64_t offset, std::size_t bytes);
};

/// The seam for file I/O: a test replaces it to fail any call, or to cut the power.
class FileSystem {
 public:
  enum class Mode : std::uint8_t {
    read,
    append,          ///< Also reads, and creates the file.
    append_private,  ///< The same, readable by its owner alone.
    append_stream,   ///< A pipe or a device.
  };

  virtual ~FileSystem() = default;

  /// `-` is standard input or output.
  virtual std::unique_ptr<File> open(const std::string& path, Mode mode);
  /// A file with no name, gone when it is closed. With no directory, it uses the system's.
  virtual std::unique_ptr<File> open_temporary(const std::string& directory);
  virtual std::optional<FileInfo> info(const std::string& path);
  /// The names in a directory, sorted; none if it does not exist.
  virtual std::vector<std::string> list(const std::string& directory);
  /// With its parents, durably.
  virtual void make_directory(const std::string& path, bool is_private);
  /// Makes the creation or removal of files in it durable.
  virtual void sync_directory(const std::string& path);
  /// A file, or a directory and all in it. It need not exist.
  virtual void remove(const std::string& path);
  /// Atomically. It is durable once the directory is synced.
  virtual void rename(const std::string& from, const std::string& to);
  /// The paths that match a glob, sorted. `base` is put before the pattern literally, and is no part of the results.
  virtual std::vector<std::string> match(const std::string& base, const std::string& pattern);

  /// An open sink says which files are its own, given their `real_path`, so that no glob reads them.
  void note_output(const std::string& sink, std::function<bool(const std::string&)> is_own);
  void forget_output(const std::string& sink);
  bool is_output(const std::string& path);

 private:
  std::mutex outputs_mutex_;
  std::map<std::string, std::function<bool(const std::string&)>> outputs_;
};

/// Absolute, and free of links as far as it exists.
std::string real_path(const std::string& path);

/// `.` for a bare name.
std::string directory_of(const std::string& path);

}  // namespace bycatch
