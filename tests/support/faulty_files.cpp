#include "support/faulty_files.hpp"

#include <bycatch/error.hpp>

#include <filesystem>

namespace bycatch::test {

class FaultyFiles::FaultyFile final : public File {
 public:
  FaultyFile(FaultyFiles& owner, std::string path, std::unique_ptr<File> real)
      : owner_(owner), path_(std::move(path)), real_(std::move(real)) {}

  std::size_t read(char* into, std::size_t bytes) override { return alive().read(into, bytes); }
  std::size_t read_at(std::uint64_t offset, char* into, std::size_t bytes) override {
    return alive().read_at(offset, into, std::min(bytes, 5000UZ));
  }
  void write(std::string_view bytes) override {
    real_->write(bytes.substr(0, bytes.size() / 2));
    alive().write(bytes.substr(bytes.size() / 2));
  }
  void sync() override {
    const std::uint64_t size = alive().info().size;
    const std::scoped_lock lock(owner_.mutex_);
    if (!owner_.syncs_lie_) owner_.synced_sizes_[path_] = size;
  }
  void truncate(std::uint64_t size) override {
    alive().truncate(size);
    const std::scoped_lock lock(owner_.mutex_);
    owner_.synced_sizes_[path_] = std::min(owner_.synced_sizes_[path_], size);
  }
  bool wait_readable(Duration limit) override { return real_->wait_readable(limit); }
  void start_writeback() override {}
  void forget_before(std::uint64_t bytes) override { real_->forget_before(bytes); }
  FileInfo info() override { return real_->info(); }
  void set_owner_note(const std::string& note) override { real_->set_owner_note(note); }
  std::string owner_note() override { return real_->owner_note(); }
  bool try_lock() override { return real_->try_lock(); }
  bool is_locked_by_another() override { return real_->is_locked_by_another(); }

 private:
  File& alive() {
    owner_.count_call();
    return *real_;
  }

  FaultyFiles& owner_;
  std::string path_;
  std::unique_ptr<File> real_;
};

void FaultyFiles::count_call() {
  const std::scoped_lock lock(mutex_);
  if (--calls_left_ < 0) fatal("io", "No space left on device");
}

std::unique_ptr<File> FaultyFiles::open(const std::string& path, Mode mode) {
  count_call();
  const std::optional<FileInfo> before = info(path);
  const std::scoped_lock lock(mutex_);
  if (mode != Mode::read) synced_sizes_.try_emplace(path, before ? before->size : 0);
  if (!before) unsynced_names_.insert(path);
  return std::make_unique<FaultyFile>(*this, path, FileSystem::open(path, mode));
}

void FaultyFiles::sync_directory(const std::string& path) {
  count_call();
  const std::scoped_lock lock(mutex_);
  std::erase_if(unsynced_names_, [&](const std::string& name) { return directory_of(name) == path; });
  std::erase_if(unsynced_renames_, [&](const auto& names) { return directory_of(names.first) == path; });
}

void FaultyFiles::rename(const std::string& from, const std::string& to) {
  count_call();
  const std::scoped_lock lock(mutex_);
  FileSystem::rename(from, to);
  unsynced_renames_[to] = from;
  if (synced_sizes_.contains(from)) synced_sizes_[to] = synced_sizes_[from];
}

void FaultyFiles::cut_power() {
  for (const auto& [to, from] : unsynced_renames_) std::filesystem::rename(to, from);
  for (const auto& [path, synced] : synced_sizes_) {
    if (const auto file = info(path)) std::filesystem::resize_file(path, synced + (file->size - synced) / 2);
  }
  for (const std::string& path : unsynced_names_) std::filesystem::remove(path);
}

}  // namespace bycatch::test
