#include "connectors/gcp/storage/object_source.hpp"

#include "connectors/gcp/storage/bucket.hpp"
#include "connectors/gcp/storage/object_file.hpp"
#include "core/text.hpp"

#include <fnmatch.h>

#include <filesystem>
#include <ranges>

namespace bycatch::gcp::storage {
namespace {

/// Whether `path` names the object: itself, as a folder above it, or as a glob. As with files, hidden names are left
/// out.
bool is_named_by(const std::string& path, const std::string& name) {
  if (name == path) return true;
  const std::size_t glob = path.find_first_of("*?[");
  if (glob == std::string::npos) {
    const std::string folder = path.empty() || path.ends_with('/') ? path : path + "/";
    return name.starts_with(folder) && !("/" + name.substr(folder.size())).contains("/.");
  }
  if (!path.contains("**")) return ::fnmatch(path.c_str(), name.c_str(), FNM_PATHNAME | FNM_PERIOD | FNM_NOESCAPE) == 0;
  // `a/**/b` also matches `a/b`.
  if (const std::size_t any = path.find("**/"); any != std::string::npos) {
    if (is_named_by(std::string(path).erase(any, 3), name)) return true;
  }
  return ::fnmatch(path.c_str(), name.c_str(), FNM_NOESCAPE) == 0 && !("/" + name).substr(glob).contains("/.");
}

/// Shows listed objects as files, whose paths are their URLs.
class Listing final : public FileSystem {
 public:
  Listing(ObjectStore& objects, const Context& real) : objects_(objects), real_(real) {}

  void add(std::string url, ObjectInfo object) {
    object.marks.clear();
    by_url_.emplace(std::move(url), std::move(object));
  }

  std::vector<std::string> match(const std::string& /*base*/, const std::string& /*pattern*/) override {
    const auto urls = std::views::keys(by_url_);
    return {urls.begin(), urls.end()};
  }
  std::optional<FileInfo> info(const std::string& path) override {
    const auto found = by_url_.find(path);
    return found != by_url_.end() ? std::optional(file_info_of(found->second)) : std::nullopt;
  }
  std::unique_ptr<File> open(const std::string& path, Mode /*mode*/) override {
    return open_as_file(objects_, by_url_.at(path));
  }
  std::unique_ptr<File> open_temporary(const std::string& directory) override {
    return real_.files->open_temporary(real_.state_dir.empty() ? directory : real_.state_dir);
  }

 private:
  ObjectStore& objects_;
  const Context& real_;
  std::map<std::string, ObjectInfo> by_url_;
};

class ObjectSource final : public Source {
 public:
  ObjectSource(Address address, std::string pipeline_name, file::SourceOptions options)
      : address_(std::move(address)),
        pipeline_name_(std::move(pipeline_name)),
        options_(std::move(options)),
        objects_(open_bucket(address_, "roles/storage.objectViewer")) {
    options_.glob_base = "";
  }

  void open(const Context& context, const Checkpoints& checkpoints) override {
    files_.reset();
    listing_.emplace(*objects_, context);
    std::int64_t own = 0;
    objects_->list(address_.path.substr(0, address_.path.find_first_of("*?[")), "", [&](ObjectInfo object) {
      if (object.name.ends_with('/') || !is_named_by(address_.path, object.name) || object.marks.contains(store_mark))
        return;
      if (object.mark(pipeline_mark) == pipeline_name_) {
        ++own;
      } else {
        std::string url = address_.url_of(object.name);
        listing_->add(std::move(url), std::move(object));
      }
    });
    if (own > 0) context.notify("left out " + count_text(own, "object") + " that a pipeline of this name wrote");

    context_ = context;
    context_.files = &*listing_;
    context_.state_dir.clear();  // No object is in it.
    // The listing has done the matching, so the file source need only take this for a glob.
    const std::string url = address_.url();
    const bool is_one = listing_->info(url).has_value();
    files_.emplace(file::Path{is_one ? url : url + "*", url}, options_);
    files_->open(context_, checkpoints);
  }

  Status read(Chunk& chunk) override { return files_->read(chunk); }
  Progress progress() const override { return files_ ? files_->progress() : Progress(); }

 private:
  Address address_;
  std::string pipeline_name_;
  file::SourceOptions options_;
  std::shared_ptr<ObjectStore> objects_;
  std::optional<Listing> listing_;
  Context context_;
  std::optional<file::FileSource> files_;
};

}  // namespace

std::shared_ptr<Source> make_object_source(Address address, std::string pipeline_name, file::SourceOptions options) {
  return std::make_shared<ObjectSource>(std::move(address), std::move(pipeline_name), std::move(options));
}

}  // namespace bycatch::gcp::storage
