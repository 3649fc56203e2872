#include "io/file_system.hpp"

#include <bycatch/error.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <glob.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <span>

namespace bycatch {
namespace {

[[noreturn]] void fail(std::string_view action, std::string_view path, int code = errno) {
  fatal("io", fmt::format("cannot {} {}: {}", action, path, std::generic_category().message(code)));
}

template <class Call>
auto checked(std::string_view action, std::string_view path, Call call) {
  for (;;) {
    const auto result = call();
    if (result >= 0) return result;
    if (errno != EINTR) fail(action, path);
  }
}

FileInfo info_of(const struct stat& status) {
  using enum FileInfo::Kind;
  return {.kind = S_ISREG(status.st_mode) ? regular : (S_ISDIR(status.st_mode) ? directory : stream),
          .device = status.st_dev,
          .inode = status.st_ino,
          .size = static_cast<std::uint64_t>(status.st_size),
          .changed_ns = status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec};
}

class PosixFile final : public File {
 public:
  PosixFile(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}
  PosixFile(const PosixFile&) = delete;
  PosixFile& operator=(const PosixFile&) = delete;
  ~PosixFile() override { ::close(descriptor_); }

  std::size_t read(char* into, std::size_t bytes) override {
    return checked("read", path_, [&] { return ::read(descriptor_, into, bytes); });
  }
  std::size_t read_at(std::uint64_t offset, char* into, std::size_t bytes) override {
    return checked("read", path_, [&] { return ::pread(descriptor_, into, bytes, static_cast<off_t>(offset)); });
  }
  bool wait_readable(Duration limit) override {
    pollfd wanted{.fd = descriptor_, .events = POLLIN};
    return checked("read", path_, [&] { return ::poll(&wanted, 1, static_cast<int>(limit.count() / 1000)); }) > 0;
  }
  void write(std::string_view bytes) override {
    while (!bytes.empty()) {
      bytes.remove_prefix(checked("write", path_, [&] { return ::write(descriptor_, bytes.data(), bytes.size()); }));
    }
  }
  void start_writeback() override { ::sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE); }
  void sync() override {
    checked("sync", path_, [&] { return ::fsync(descriptor_); });
  }
  void truncate(std::uint64_t size) override {
    checked("truncate", path_, [&] { return ::ftruncate(descriptor_, static_cast<off_t>(size)); });
  }
  void forget_before(std::uint64_t bytes) override {
    ::fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(bytes));
  }
  FileInfo info() override {
    struct stat status{};
    checked("inspect", path_, [&] { return ::fstat(descriptor_, &status); });
    return info_of(status);
  }

  // Locks of the open file, not of the process: they also keep two pipelines in one program apart.
  bool try_lock() override {
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (::fcntl(descriptor_, F_OFD_SETLK, &lock) == 0) return true;
    if (errno != EAGAIN && errno != EACCES) fail("lock", path_);
    return false;
  }
  bool is_locked_by_another() override {
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    checked("inspect the lock of", path_, [&] { return ::fcntl(descriptor_, F_OFD_GETLK, &lock); });
    return lock.l_type != F_UNLCK;
  }

  void set_owner_note(const std::string& note) override {
    note.empty() ? ::fremovexattr(descriptor_, owner_attribute)
                 : ::fsetxattr(descriptor_, owner_attribute, note.data(), note.size(), 0);
  }
  std::string owner_note() override {
    std::string note(PATH_MAX, '\0');
    note.resize(std::max<ssize_t>(0, ::fgetxattr(descriptor_, owner_attribute, note.data(), note.size())));
    return note;
  }

 private:
  static constexpr const char* owner_attribute = "user.bycatch.writer";

  int descriptor_;
  std::string path_;
};

}  // namespace

std::string File::read_string(std::uint64_t offset, std::size_t bytes) {
  std::string text(bytes, '\0');
  std::size_t filled = 0;
  while (const std::size_t count = read_at(offset + filled, text.data() + filled, bytes - filled)) filled += count;
  text.resize(filled);
  return text;
}

std::unique_ptr<File> FileSystem::open(const std::string& path, Mode mode) {
  if (path == "-") {
    const bool reads = mode == Mode::read;
    const char* const name = reads ? "standard input" : "standard output";
    const int copy = checked("open", name, [&] { return ::fcntl(reads ? 0 : 1, F_DUPFD_CLOEXEC, 0); });
    ::fcntl(copy, F_SETPIPE_SZ, 1 << 20);  // A hint: if it is a pipe, move more with each call.
    return std::make_unique<PosixFile>(copy, name);
  }
  const int flags =
      mode == Mode::read ? O_RDONLY : O_APPEND | (mode == Mode::append_stream ? O_WRONLY : O_RDWR | O_CREAT);
  const mode_t permissions = mode == Mode::append_private ? 0600 : 0666;
  return std::make_unique<PosixFile>(
      checked("open", path, [&] { return ::open(path.c_str(), flags | O_CLOEXEC, permissions); }), path);
}

std::unique_ptr<File> FileSystem::open_temporary(const std::string& directory) {
  if (directory.empty()) return FileSystem::open_temporary(std::filesystem::temp_directory_path());
  std::string path = directory + "/temporary-XXXXXX";
  const int descriptor = checked("create a file in", directory, [&] { return ::mkostemp(path.data(), O_CLOEXEC); });
  ::unlink(path.c_str());
  return std::make_unique<PosixFile>(descriptor, path);
}

std::optional<FileInfo> FileSystem::info(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0) return info_of(status);
  if (errno != ENOENT && errno != ENOTDIR) fail("inspect", path);
  return std::nullopt;
}

std::vector<std::string> FileSystem::list(const std::string& directory) {
  std::vector<std::string> names;
  if (!info(directory)) return names;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

void FileSystem::make_directory(const std::string& path, bool is_private) {
  if (info(path)) return;
  make_directory(directory_of(path), false);
  if (::mkdir(path.c_str(), is_private ? 0700 : 0777) != 0 && errno != EEXIST) fail("create the folder", path);
  sync_directory(directory_of(path));
}

void FileSystem::sync_directory(const std::string& path) { FileSystem::open(path, Mode::read)->sync(); }

void FileSystem::remove(const std::string& path) {
  std::error_code code;
  std::filesystem::remove_all(path, code);
  if (code) fail("remove", path, code.value());
}

void FileSystem::rename(const std::string& from, const std::string& to) {
  checked("rename", from, [&] { return ::rename(from.c_str(), to.c_str()); });
}

std::vector<std::string> FileSystem::match(const std::string& base, const std::string& pattern) {
  std::string whole;
  for (const char c : base) whole += std::string_view("*?[\\").contains(c) ? std::string{'\\', c} : std::string{c};
  whole += pattern;
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, ::globfree);
  // A folder that cannot be listed would hide its files.
  const auto is_fatal = [](const char* /*path*/, int code) { return code != ENOENT && code != ENOTDIR ? 1 : 0; };
  const int code = ::glob(whole.c_str(), GLOB_NOSORT, is_fatal, &found);
  if (code != 0 && code != GLOB_NOMATCH) fail("list the files of", base + pattern);
  std::vector<std::string> paths;
  for (const char* const path : std::span(found.gl_pathv, found.gl_pathc)) paths.emplace_back(path + base.size());
  std::ranges::sort(paths);
  return paths;
}

void FileSystem::note_output(const std::string& sink, std::function<bool(const std::string&)> is_own) {
  const std::scoped_lock lock(outputs_mutex_);
  outputs_[sink] = std::move(is_own);
}

void FileSystem::forget_output(const std::string& sink) {
  const std::scoped_lock lock(outputs_mutex_);
  outputs_.erase(sink);
}

bool FileSystem::is_output(const std::string& path) {
  const std::string real = real_path(path);
  const std::scoped_lock lock(outputs_mutex_);
  return std::ranges::any_of(outputs_, [&](const auto& output) { return output.second(real); });
}

std::string real_path(const std::string& path) {
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
}

std::string directory_of(const std::string& path) {
  const std::string parent = std::filesystem::path(path).parent_path();
  return parent.empty() ? "." : parent;
}

}  // namespace bycatch
