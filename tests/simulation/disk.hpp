#pragma once

#include "io/file_system.hpp"
#include "simulation/machine.hpp"

namespace bycatch::simulation {

/// A disk and its page cache, in memory.
///
/// The fault model: any call may fail. A write that fails has written some first part of its bytes. A sync that fails
/// may have dropped any of the writes that it was for: they can still be read, but no later sync saves them. A kill
/// loses nothing. When the power fails, each write since its file's last sync is kept, lost or torn at a sector,
/// and may leave zeros; a truncation that was not synced may be undone; and so may each creation, rename or removal
/// since its directory's last sync. What was synced is never damaged, and directories themselves are never lost.
class Disk final : public FileSystem {
 public:
  struct Inode {
    std::uint64_t number = 0;
    std::string name;  ///< The one that it was made with.
    std::string cached;
    std::string durable;
    std::vector<std::pair<std::size_t, std::size_t>> unsynced_writes;  ///< Offset and length.
    std::size_t unsynced_cut = SIZE_MAX;                               ///< The shortest that it was truncated to.
    bool is_locked = false;
    std::string owner_note;
  };

  explicit Disk(Machine& machine) : machine_(machine) {}

  std::unique_ptr<File> open(const std::string& path, Mode mode) override;
  std::unique_ptr<File> open_temporary(const std::string& directory) override;
  std::optional<FileInfo> info(const std::string& path) override;
  std::vector<std::string> list(const std::string& directory) override;
  void make_directory(const std::string& path, bool is_private) override;
  void sync_directory(const std::string& path) override;
  void remove(const std::string& path) override;
  void rename(const std::string& from, const std::string& to) override;

  // For SQLite, which writes in place. These throw too.
  std::shared_ptr<Inode> open_inode(const std::string& path, bool creates);
  std::size_t read(const Inode& inode, std::size_t offset, char* into, std::size_t bytes);
  void write(Inode& inode, std::size_t offset, std::string_view bytes);
  void truncate(Inode& inode, std::size_t size);
  void sync(Inode& inode);

  void cut_power();
  Machine& machine() { return machine_; }
  /// As the checks see it, with no call.
  const std::map<std::string, std::shared_ptr<Inode>>& files() const { return names_; }

 private:
  /// A creation has no `from`, and a removal no `to`.
  struct NameChange {
    std::string from;
    std::string to;
    std::shared_ptr<Inode> inode;

    void apply(std::map<std::string, std::shared_ptr<Inode>>& names) const;
  };

  void change_name(NameChange change);
  /// Takes the file's unsynced changes to the disk: all of them, or else any.
  void write_back(Inode& inode, bool is_whole);

  Machine& machine_;
  std::map<std::string, std::shared_ptr<Inode>> names_;
  std::map<std::string, std::shared_ptr<Inode>> durable_names_;
  std::vector<NameChange> unsynced_names_;
  std::vector<std::string> directories_;
  std::uint64_t inodes_made_ = 0;
};

}  // namespace bycatch::simulation
