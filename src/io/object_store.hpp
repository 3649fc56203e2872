#pragma once

#include <bycatch/record.hpp>

#include <map>
#include <span>

namespace bycatch {

/// Notes that are stored with an object.
using ObjectMarks = std::map<std::string, std::string>;
/// On all that a pipeline writes: its name.
inline constexpr const char* pipeline_mark = "bycatch-pipeline";
/// On the objects that make up a store.
inline constexpr const char* store_mark = "bycatch-store";

struct ObjectInfo {
  std::string name{};
  std::int64_t generation = 0;  ///< New with each content of this name.
  std::uint64_t size = 0;
  Time written_at{};
  ObjectMarks marks{};

  std::string mark(const std::string& key) const { return marks.contains(key) ? marks.at(key) : ""; }
};

/// A bucket of objects, each of which appears whole or not at all. A failure that may pass is thrown as a
/// `setback_error`, and a write that failed so may still land. Thread-safe.
class ObjectStore {
 public:
  static constexpr std::size_t most_joined = 32;
  /// Enough that the time of a request hardly counts, and little enough to hold.
  static constexpr std::uint64_t piece_bytes = 8U << 20U;

  virtual ~ObjectStore() = default;

  virtual std::string url_of(const std::string& name) const = 0;
  /// In the order of their names, from `first` on. A bucket that does not exist is a fatal error.
  virtual void list(const std::string& prefix, const std::string& first,
                    const std::function<void(ObjectInfo)>& take) = 0;
  virtual std::optional<ObjectInfo> find(const std::string& name) = 0;
  /// Up to `bytes` of that very generation, as it is stored. If it is gone, that is a setback.
  virtual std::string read(const ObjectInfo& object, std::uint64_t offset, std::uint64_t bytes) = 0;

  /// These two never replace an object. They give nothing if the name is another write's.
  virtual std::optional<ObjectInfo> create(const std::string& name, const Blob& content, ObjectMarks marks) = 0;
  virtual std::optional<ObjectInfo> join(const std::string& name, std::span<const std::string> parts,
                                         ObjectMarks marks) = 0;
  /// Makes or replaces an empty object. A name takes one write a second.
  virtual void put_up(const std::string& name, const ObjectMarks& marks) = 0;
  /// It need not exist.
  virtual void remove(const std::string& name) = 0;
};

/// The objects whose names begin with `path`.
struct ObjectPlace {
  std::shared_ptr<ObjectStore> objects;
  std::string path;
};

}  // namespace bycatch
