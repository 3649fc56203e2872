#include "connectors/gcp/storage/object_file.hpp"

#include "core/hash.hpp"

namespace bycatch::gcp::storage {
namespace {

/// A reader looks again at the end of what it has read, which should cost no request.
constexpr std::uint64_t look_back_bytes = 4096;

class ObjectFile final : public File {
 public:
  ObjectFile(ObjectStore& objects, ObjectInfo object) : objects_(objects), object_(std::move(object)) {}

  std::size_t read_at(std::uint64_t offset, char* into, std::size_t bytes) override {
    if (bytes == 0 || offset >= object_.size) return 0;
    const std::scoped_lock lock(mutex_);
    if (offset < piece_start_ || offset >= piece_start_ + piece_.size()) {
      piece_.clear();
      piece_start_ = offset - std::min(offset, look_back_bytes);
      const bool is_glance = bytes <= look_back_bytes && object_.size > ObjectStore::piece_bytes;
      piece_ = objects_.read(object_, piece_start_, is_glance ? 2 * look_back_bytes : ObjectStore::piece_bytes);
    }
    return piece_.copy(into, bytes, offset - piece_start_);
  }
  FileInfo info() override { return file_info_of(object_); }
  bool wait_readable(Duration /*limit*/) override { return true; }

  std::size_t read(char* /*into*/, std::size_t /*bytes*/) override { refuse(); }
  void write(std::string_view /*bytes*/) override { refuse(); }
  void start_writeback() override { refuse(); }
  void sync() override { refuse(); }
  void truncate(std::uint64_t /*size*/) override { refuse(); }
  void forget_before(std::uint64_t /*bytes*/) override { refuse(); }
  bool try_lock() override { refuse(); }
  bool is_locked_by_another() override { refuse(); }
  void set_owner_note(const std::string& /*note*/) override { refuse(); }
  std::string owner_note() override { refuse(); }

 private:
  [[noreturn]] static void refuse() { fatal("internal", "an object can only be read at an offset; this is a bug"); }

  ObjectStore& objects_;
  const ObjectInfo object_;
  std::mutex mutex_;
  std::uint64_t piece_start_ = 0;
  std::string piece_;
};

}  // namespace

FileInfo file_info_of(const ObjectInfo& object) {
  return {.inode = hash_of(object.name, object.generation), .size = object.size};
}

std::unique_ptr<File> open_as_file(ObjectStore& objects, ObjectInfo object) {
  return std::make_unique<ObjectFile>(objects, std::move(object));
}

}  // namespace bycatch::gcp::storage
