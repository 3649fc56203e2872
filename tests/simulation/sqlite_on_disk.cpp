#include "simulation/sqlite_on_disk.hpp"

#include <bycatch/error.hpp>

#include <sqlite3.h>

#include <algorithm>
#include <cstring>
#include <deque>

namespace bycatch::simulation {
namespace {

struct SqliteFile;

}  // namespace

struct SqliteOnDisk::Vfs : sqlite3_vfs {
  explicit Vfs(Disk& disk) : sqlite3_vfs{}, disk(disk) {}

  Disk& disk;
  std::vector<SqliteFile*> databases;     ///< The connections to the one database.
  std::deque<std::string> shared_memory;  ///< The index of its log. It goes with its last user.
};

namespace {

using Vfs = SqliteOnDisk::Vfs;

struct SqliteFile : sqlite3_file {
  Vfs& vfs;
  std::shared_ptr<Disk::Inode> inode;
  bool syncs_directory = false;
  int lock = SQLITE_LOCK_NONE;
  bool maps_memory = false;
  unsigned shared_slots = 0;
  unsigned exclusive_slots = 0;

  template <class Holds>
  bool any_other(Holds holds) const {
    return std::ranges::any_of(vfs.databases, [&](const SqliteFile* other) { return other != this && holds(*other); });
  }
  bool other_has(int level) const {
    return any_other([&](const SqliteFile& other) { return other.lock >= level; });
  }
};

SqliteFile& own(sqlite3_file* file) { return *static_cast<SqliteFile*>(file); }
Vfs& own(sqlite3_vfs* vfs) { return *static_cast<Vfs*>(vfs); }

template <class Action>
int or_code(int failure, Action action) {
  try {
    action();
    return SQLITE_OK;
  } catch (const Exception&) {
    return failure;
  }
}

int read_file(sqlite3_file* file, void* into, int bytes, sqlite3_int64 offset) {
  std::size_t count = 0;
  char* const start = static_cast<char*>(into);
  const int code =
      or_code(SQLITE_IOERR_READ, [&] { count = own(file).vfs.disk.read(*own(file).inode, offset, start, bytes); });
  std::fill(start + count, start + bytes, '\0');
  return code == SQLITE_OK && std::cmp_less(count, bytes) ? SQLITE_IOERR_SHORT_READ : code;
}

int write_file(sqlite3_file* file, const void* from, int bytes, sqlite3_int64 offset) {
  const std::string_view text(static_cast<const char*>(from), bytes);
  return or_code(SQLITE_FULL, [&] { own(file).vfs.disk.write(*own(file).inode, offset, text); });
}

int sync_file(sqlite3_file* handle, int /*flags*/) {
  SqliteFile& file = own(handle);
  return or_code(SQLITE_IOERR_FSYNC, [&] {
    file.vfs.disk.sync(*file.inode);
    if (file.syncs_directory) file.vfs.disk.sync_directory(directory_of(file.inode->name));
    file.syncs_directory = false;
  });
}

int lock_file(sqlite3_file* handle, int level) {
  SqliteFile& file = own(handle);
  if (file.lock >= level) return SQLITE_OK;
  if (file.other_has(level == SQLITE_LOCK_SHARED ? SQLITE_LOCK_PENDING : SQLITE_LOCK_RESERVED)) return SQLITE_BUSY;
  const bool waits_for_readers = level == SQLITE_LOCK_EXCLUSIVE && file.other_has(SQLITE_LOCK_SHARED);
  file.lock = waits_for_readers ? SQLITE_LOCK_PENDING : level;
  return waits_for_readers ? SQLITE_BUSY : SQLITE_OK;
}

int map_memory(sqlite3_file* handle, int region, int bytes, int extends, void volatile** address) {
  SqliteFile& file = own(handle);
  std::deque<std::string>& regions = file.vfs.shared_memory;
  file.maps_memory = true;
  while (extends != 0 && std::ssize(regions) <= region) regions.emplace_back(bytes, '\0');
  *address = region < std::ssize(regions) ? regions[region].data() : nullptr;
  return SQLITE_OK;
}

int lock_memory(sqlite3_file* handle, int first, int count, int flags) {
  SqliteFile& file = own(handle);
  const unsigned slots = ((1U << count) - 1) << first;
  if ((flags & SQLITE_SHM_UNLOCK) != 0) {
    file.shared_slots &= ~slots;
    file.exclusive_slots &= ~slots;
    return SQLITE_OK;
  }
  if (file.vfs.disk.machine().is_dead()) return SQLITE_IOERR_SHMLOCK;
  const bool is_exclusive = (flags & SQLITE_SHM_EXCLUSIVE) != 0;
  const auto is_in_the_way = [&](const SqliteFile& other) {
    return ((other.exclusive_slots | (is_exclusive ? other.shared_slots : 0)) & slots) != 0;
  };
  if (file.any_other(is_in_the_way)) return SQLITE_BUSY;
  (is_exclusive ? file.exclusive_slots : file.shared_slots) |= slots;
  return SQLITE_OK;
}

int unmap_memory(sqlite3_file* handle, int /*deletes*/) {
  SqliteFile& file = own(handle);
  file.maps_memory = false;
  file.shared_slots = file.exclusive_slots = 0;
  if (!file.any_other([](const SqliteFile& other) { return other.maps_memory; })) file.vfs.shared_memory.clear();
  return SQLITE_OK;
}

constexpr sqlite3_io_methods file_methods{
    .iVersion = 2,
    .xClose =
        [](sqlite3_file* file) {
          std::erase(own(file).vfs.databases, &own(file));
          std::destroy_at(&own(file).inode);
          return SQLITE_OK;
        },
    .xRead = read_file,
    .xWrite = write_file,
    .xTruncate =
        [](sqlite3_file* file, sqlite3_int64 size) {
          return or_code(SQLITE_IOERR_TRUNCATE, [&] { own(file).vfs.disk.truncate(*own(file).inode, size); });
        },
    .xSync = sync_file,
    .xFileSize =
        [](sqlite3_file* file, sqlite3_int64* size) {
          *size = std::ssize(own(file).inode->cached);
          return SQLITE_OK;
        },
    .xLock = lock_file,
    .xUnlock =
        [](sqlite3_file* file, int level) {
          own(file).lock = std::min(own(file).lock, level);
          return SQLITE_OK;
        },
    .xCheckReservedLock =
        [](sqlite3_file* file, int* is_reserved) {
          *is_reserved = own(file).lock >= SQLITE_LOCK_RESERVED || own(file).other_has(SQLITE_LOCK_RESERVED) ? 1 : 0;
          return SQLITE_OK;
        },
    .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
    .xSectorSize = [](sqlite3_file*) { return 4096; },
    .xDeviceCharacteristics = [](sqlite3_file*) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE; },
    .xShmMap = map_memory,
    .xShmLock = lock_memory,
    .xShmBarrier = [](sqlite3_file*) {},
    .xShmUnmap = unmap_memory,
};

int open_file(sqlite3_vfs* handle, const char* path, sqlite3_file* place, int flags, int* given_flags) {
  Vfs& vfs = own(handle);
  place->pMethods = nullptr;
  if (given_flags != nullptr) *given_flags = flags;
  return or_code(SQLITE_CANTOPEN, [&] {
    const bool creates = (flags & SQLITE_OPEN_CREATE) != 0;
    auto inode = path != nullptr ? vfs.disk.open_inode(path, creates) : std::make_shared<Disk::Inode>();
    const bool is_log = (flags & (SQLITE_OPEN_MAIN_JOURNAL | SQLITE_OPEN_WAL)) != 0;
    auto* const file = new (place) SqliteFile{{&file_methods}, vfs, std::move(inode), creates && is_log};
    if ((flags & SQLITE_OPEN_MAIN_DB) != 0) vfs.databases.push_back(file);
  });
}

}  // namespace

SqliteOnDisk::SqliteOnDisk(Disk& disk) : vfs_(std::make_unique<Vfs>(disk)) {
  static_cast<sqlite3_vfs&>(*vfs_) = {
      .iVersion = 1,
      .szOsFile = sizeof(SqliteFile),
      .mxPathname = 512,
      .zName = "simulated",
      .xOpen = open_file,
      .xDelete =
          [](sqlite3_vfs* vfs, const char* path, int syncs_directory) {
            return or_code(SQLITE_IOERR_DELETE, [&] {
              own(vfs).disk.remove(path);
              if (syncs_directory != 0) own(vfs).disk.sync_directory(directory_of(path));
            });
          },
      .xAccess =
          [](sqlite3_vfs* vfs, const char* path, int /*flags*/, int* exists) {
            return or_code(SQLITE_IOERR_ACCESS,
                           [&] { *exists = own(vfs).disk.info(path).value_or(FileInfo()).size > 0 ? 1 : 0; });
          },
      .xFullPathname =
          [](sqlite3_vfs*, const char* path, int bytes, char* into) {
            sqlite3_snprintf(bytes, into, "%s", path);
            return SQLITE_OK;
          },
      .xRandomness =
          [](sqlite3_vfs* vfs, int bytes, char* into) {
            Dice dice(own(vfs).disk.machine().dice.next());
            std::generate_n(into, bytes, [&] { return static_cast<char>(dice.next()); });
            return bytes;
          },
      .xSleep =
          [](sqlite3_vfs* vfs, int microseconds) {
            own(vfs).disk.machine().scheduler.sleep(Duration(microseconds));
            return microseconds;
          },
  };
  sqlite3_vfs_register(vfs_.get(), /*makeDflt=*/1);
  // Its generator is seeded again, from the disk's dice.
  sqlite3_randomness(0, nullptr);
}

SqliteOnDisk::~SqliteOnDisk() { sqlite3_vfs_unregister(vfs_.get()); }

}  // namespace bycatch::simulation
