#pragma once

#include "connectors/file/input_file.hpp"

#include <deque>
#include <set>

namespace bycatch::file {

struct SourceOptions {
  formats::Format format{};
  /// Set if the path may be a glob: what stands before a relative one, which is taken literally.
  std::optional<std::string> glob_base{};
  bool follow = false;
  bool changed_is_new = false;
};

/// Reads a regular file, or those that match a glob. Each content that a name has had is a partition of its own:
/// `app.log`, then `app.log #2`.
class FileSource final : public Source {
 public:
  FileSource(Path path, SourceOptions options) : path_(std::move(path)), options_(std::move(options)) {}

  void open(const Context& context, const Checkpoints& checkpoints) override;
  Status read(Chunk& chunk) override;
  bool is_endless() const override { return options_.follow; }
  Progress progress() const override;

 private:
  void take_known_spelling(const FileInfo& file);
  std::vector<Path> matches() const;
  bool is_own(const std::string& path) const;
  void start(const Path& path);
  std::unique_ptr<InputFile> resume(const std::string& path, const Stream& stream, bool is_followed) const;
  std::unique_ptr<InputFile> resume_moved(const std::string& path, const Stream& stream, bool is_followed) const;
  bool start_renamed(const Path& path, const FileInfo& info);
  bool names(const std::string& name, const FileInfo& file) const;
  void remember(const std::string& partition, const std::string& checkpoint);
  void start_rest_of(const Path& path, const Stream& stream);
  bool is_open(const std::string& partition) const;
  Status read_first(Chunk& chunk);
  void look_for_changes();

  Path path_;
  SourceOptions options_;
  const Context* context_ = nullptr;
  bool is_glob_ = false;
  std::map<std::string, Mark> marks_;  ///< By partition, as far as records were handed out.
  std::map<std::uint64_t, std::set<std::string>> partitions_by_inode_;
  std::deque<Path> waiting_;
  std::deque<std::unique_ptr<InputFile>> open_;
  std::size_t idle_files_ = 0;  ///< So many at the back of `open_` had nothing new.
  /// The stamps of followed files that were closed with nothing new, by path.
  std::map<std::string, std::string> closed_;
  std::set<std::string> sought_;  ///< Partitions whose rest was looked for.
  Progress progress_;             ///< `done` counts closed files.
};

}  // namespace bycatch::file
