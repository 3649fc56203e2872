#pragma once

#include "io/file_system.hpp"

#include <map>
#include <mutex>
#include <set>

namespace bycatch::test {

/// Real files, on a machine that dies at a chosen call.
///
/// The fault model: that call and all later ones fail, and a write that fails has written half of its bytes. At the
/// power cut, each file keeps what was synced and half of the rest, and a new file whose folder was never synced is
/// gone; a rename in such a folder is undone. SQLite does its own I/O; what it has committed is taken to be durable.
class FaultyFiles final : public FileSystem {
 public:
  /// With `syncs_lie`, syncing does nothing, which a sound harness must notice.
  FaultyFiles(int calls_before_death, bool syncs_lie) : calls_left_(calls_before_death), syncs_lie_(syncs_lie) {}

  std::unique_ptr<File> open(const std::string& path, Mode mode) override;
  void sync_directory(const std::string& path) override;
  void rename(const std::string& from, const std::string& to) override;

  bool has_died() const { return calls_left_ < 0; }
  void cut_power();

 private:
  class FaultyFile;
  void count_call();

  std::mutex mutex_;
  int calls_left_;
  bool syncs_lie_;
  std::map<std::string, std::uint64_t> synced_sizes_;
  std::set<std::string> unsynced_names_;
  std::map<std::string, std::string> unsynced_renames_;  ///< Old names, by new name.
};

}  // namespace bycatch::test
