#pragma once

#include "simulation/disk.hpp"

namespace bycatch::simulation {

/// While it lives, SQLite keeps its files on the simulated disk, and syncs, locks and shares memory as its own `unix`
/// VFS does.
class SqliteOnDisk {
 public:
  explicit SqliteOnDisk(Disk& disk);
  SqliteOnDisk(const SqliteOnDisk&) = delete;
  SqliteOnDisk& operator=(const SqliteOnDisk&) = delete;
  ~SqliteOnDisk();

  struct Vfs;

 private:
  std::unique_ptr<Vfs> vfs_;
};

}  // namespace bycatch::simulation
