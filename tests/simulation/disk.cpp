#include "simulation/disk.hpp"

#include <bycatch/error.hpp>

#include <algorithm>
#include <utility>

namespace bycatch::simulation {
namespace {

using Call = Machine::Call;

constexpr std::size_t sector_bytes = 512;

bool is_in(std::string_view directory, std::string_view path) { return path.substr(0, path.rfind('/')) == directory; }

FileInfo info_of(const Disk::Inode& inode) { return {.inode = inode.number, .size = inode.cached.size()}; }

class DiskFile final : public File {
 public:
  DiskFile(Disk& disk, std::shared_ptr<Disk::Inode> inode) : disk_(disk), inode_(std::move(inode)) {}
  DiskFile(const DiskFile&) = delete;
  DiskFile& operator=(const DiskFile&) = delete;
  ~DiskFile() override { inode_->is_locked &= !holds_lock_; }

  std::size_t read(char* into, std::size_t bytes) override {
    const std::size_t count = read_at(position_, into, bytes);
    position_ += count;
    return count;
  }
  std::size_t read_at(std::uint64_t offset, char* into, std::size_t bytes) override {
    return bytes == 0 ? 0 : disk_.read(*inode_, offset, into, bytes);
  }
  bool wait_readable(Duration /*limit*/) override { return true; }
  void write(std::string_view bytes) override { disk_.write(*inode_, inode_->cached.size(), bytes); }
  void start_writeback() override {}
  void sync() override { disk_.sync(*inode_); }
  void truncate(std::uint64_t size) override { disk_.truncate(*inode_, size); }
  void forget_before(std::uint64_t /*bytes*/) override {}
  FileInfo info() override {
    Machine::insist(disk_.machine().call("inspect", inode_->name));
    return info_of(*inode_);
  }
  bool try_lock() override { return holds_lock_ = holds_lock_ || !std::exchange(inode_->is_locked, true); }
  bool is_locked_by_another() override { return inode_->is_locked && !holds_lock_; }
  void set_owner_note(const std::string& note) override {
    if (!disk_.machine().is_dead()) inode_->owner_note = note;
  }
  std::string owner_note() override { return inode_->owner_note; }

 private:
  Disk& disk_;
  std::shared_ptr<Disk::Inode> inode_;
  std::size_t position_ = 0;
  bool holds_lock_ = false;
};

}  // namespace

std::shared_ptr<Disk::Inode> Disk::open_inode(const std::string& path, bool creates) {
  Machine::insist(machine_.call("open", path));
  if (!names_.contains(path)) {
    if (!creates) fatal("io", "there is no " + path);
    change_name({.to = path, .inode = std::make_shared<Inode>(Inode{++inodes_made_, path})});
  }
  return names_.at(path);
}

std::unique_ptr<File> Disk::open(const std::string& path, Mode mode) {
  return std::make_unique<DiskFile>(*this, open_inode(path, mode != Mode::read));
}

std::unique_ptr<File> Disk::open_temporary(const std::string& directory) {
  return std::make_unique<DiskFile>(*this, std::make_shared<Inode>(Inode{++inodes_made_, directory}));
}

std::optional<FileInfo> Disk::info(const std::string& path) {
  Machine::insist(machine_.call("inspect", path));
  if (const auto found = names_.find(path); found != names_.end()) return info_of(*found->second);
  if (std::ranges::count(directories_, path) > 0) return FileInfo{.kind = FileInfo::Kind::directory};
  return std::nullopt;
}

std::vector<std::string> Disk::list(const std::string& directory) {
  Machine::insist(machine_.call("list", directory));
  std::vector<std::string> names;
  for (const auto& [path, inode] : names_) {
    if (is_in(directory, path)) names.push_back(path.substr(directory.size() + 1));
  }
  return names;
}

void Disk::make_directory(const std::string& path, bool /*is_private*/) {
  if (!info(path)) directories_.push_back(path);
}

void Disk::sync_directory(const std::string& path) {
  Machine::insist(machine_.call("sync", path));
  if (machine_.sabotage == Sabotage::directory_syncs) return;
  std::vector<NameChange> others;
  for (NameChange& change : unsynced_names_) {
    is_in(path, change.to.empty() ? change.from : change.to) ? change.apply(durable_names_)
                                                             : others.push_back(std::move(change));
  }
  unsynced_names_ = std::move(others);
}

void Disk::remove(const std::string& path) {
  Machine::insist(machine_.call("remove", path));
  if (names_.contains(path)) change_name({.from = path});
}

void Disk::rename(const std::string& from, const std::string& to) {
  Machine::insist(machine_.call("rename", from));
  if (!names_.contains(from)) fatal("io", "there is no " + from);
  change_name({from, to, names_.at(from)});
}

void Disk::NameChange::apply(std::map<std::string, std::shared_ptr<Inode>>& names) const {
  names.erase(from);
  if (inode) names[to] = inode;
}

void Disk::change_name(NameChange change) {
  change.apply(names_);
  unsynced_names_.push_back(std::move(change));
}

std::size_t Disk::read(const Inode& inode, std::size_t offset, char* into, std::size_t bytes) {
  Machine::insist(machine_.call("read", inode.name));
  return offset < inode.cached.size() ? inode.cached.copy(into, bytes, offset) : 0;
}

void Disk::write(Inode& inode, std::size_t offset, std::string_view bytes) {
  const Call call = machine_.call("write", inode.name, offset + bytes.size() > inode.cached.size());
  if (call == Call::fails) bytes = bytes.substr(0, machine_.dice.below(std::ssize(bytes) + 1));
  if (call != Call::is_too_late && !bytes.empty()) {
    if (offset > inode.cached.size()) inode.cached.resize(offset);
    inode.cached.replace(offset, bytes.size(), bytes);
    inode.unsynced_writes.emplace_back(offset, bytes.size());
  }
  Machine::insist(call);
}

void Disk::truncate(Inode& inode, std::size_t size) {
  Machine::insist(machine_.call("truncate", inode.name));
  inode.cached.resize(size);
  inode.unsynced_cut = std::min(inode.unsynced_cut, size);
}

void Disk::sync(Inode& inode) {
  // Other threads go on while a disk syncs.
  if (machine_.dice.one_in(4)) machine_.scheduler.sleep(Duration(machine_.dice.skewed(8, 15)));
  const Call call = machine_.call("sync", inode.name);
  const bool is_store = inode.name.contains("state.db");
  const bool is_ignored = machine_.sabotage == (is_store ? Sabotage::store_syncs : Sabotage::output_syncs);
  if (!machine_.is_dead() && !is_ignored) write_back(inode, call == Call::succeeds);
  Machine::insist(call);
}

void Disk::write_back(Inode& inode, bool is_whole) {
  Dice& dice = machine_.dice;
  const auto writes = std::exchange(inode.unsynced_writes, {});
  // A journal keeps a truncation and what follows it in order.
  if (!is_whole && dice.one_in(3)) return;
  inode.durable.resize(std::min(inode.durable.size(), std::exchange(inode.unsynced_cut, SIZE_MAX)));
  // With many writes, even odds would never keep a whole transaction.
  const std::int64_t odds = 1 + dice.skewed(1, 6);
  for (auto [offset, length] : writes) {
    std::size_t end = std::min(offset + length, inode.cached.size());
    if (!is_whole && dice.one_in(odds)) {
      const std::size_t tear = (offset + dice.below(static_cast<std::int64_t>(length))) / sector_bytes * sector_bytes;
      if (dice.one_in(2)) continue;
      dice.one_in(2) ? end = std::min(end, tear) : offset = std::max(offset, tear);
    }
    if (offset >= end) continue;
    if (offset > inode.durable.size()) inode.durable.resize(offset);
    inode.durable.replace(offset, end - offset, inode.cached, offset, end - offset);
  }
  if (is_whole || dice.one_in(2)) inode.durable.resize(inode.cached.size());
}

void Disk::cut_power() {
  machine_.note("POWER CUT", "");
  for (const NameChange& change : std::exchange(unsynced_names_, {})) {
    if (machine_.dice.one_in(2)) change.apply(durable_names_);
  }
  names_ = durable_names_;
  for (const auto& [path, inode] : names_) {
    if (!inode->unsynced_writes.empty() || inode->unsynced_cut != SIZE_MAX) write_back(*inode, /*is_whole=*/false);
    inode->unsynced_cut = SIZE_MAX;
    inode->cached = inode->durable;
  }
}

}  // namespace bycatch::simulation
