#pragma once

#include "io/object_store.hpp"

namespace bycatch::bucket {

inline bool is_url(std::string_view store_url) { return store_url.starts_with("gs://"); }

/// This folder knows no cloud's client, so the loader says how a URL is reached.
using Opener = ObjectPlace (*)(const std::string& url);
void use_opener(Opener opener);
ObjectPlace open_place(const std::string& url);

/// A store in a bucket is a row of numbered journals. A number is written once, so of two writers that start from the
/// same entry only one succeeds, and no name is written twice in a second.
class Log {
 public:
  struct Entry {
    std::int64_t number = 0;
    ObjectInfo object{};

    /// It holds all rows, and those before it are no longer needed.
    bool is_whole() const { return object.mark(store_mark) == "whole"; }
  };

  Log(const std::string& url, const std::string& pipeline_name);

  ObjectStore& objects() const { return *place_.objects; }
  std::string url() const { return objects().url_of(folder_); }
  /// The name of something that is kept beside the entries.
  std::string name_beside(const std::string& name) const { return folder_ + name; }

  bool has(std::int64_t number) const { return objects().find(name_of(number)).has_value(); }
  std::vector<Entry> entries_from(std::int64_t number) const;
  /// What to run after the entry of this number and generation, or after none, which is 0.
  std::vector<Entry> entries_after(std::int64_t number, std::int64_t generation) const;
  /// Throws a setback if another writer came first, or may have.
  Entry append(std::int64_t number, const Blob& journal, bool is_whole) const;

 private:
  std::string name_of(std::int64_t number) const;

  ObjectPlace place_;
  std::string folder_;
};

}  // namespace bycatch::bucket
