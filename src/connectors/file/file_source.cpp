#include "connectors/file/file_source.hpp"

#include "connectors/file/stream_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <thread>

namespace bycatch::file {
namespace {

using namespace std::chrono_literals;

constexpr Duration poll_interval = 50ms;
/// A program goes on writing to its rotated log until it is told to open the new one.
constexpr Duration rotation_grace = 5s;
constexpr std::size_t max_open_files = 64;

Stream stream_of(const std::string& name, int generation) {
  return {generation == 1 ? name : fmt::format("{} #{}", name, generation), name};
}

}  // namespace

void FileSource::open(const Context& context, const Checkpoints& checkpoints) {
  context_ = &context;
  marks_.clear();
  partitions_by_inode_.clear();
  open_.clear();
  closed_.clear();
  sought_.clear();
  idle_files_ = 0;
  progress_ = {};
  for (const auto& [partition, checkpoint] : checkpoints) {
    if (!is_spool(partition)) remember(partition, checkpoint);
  }

  const std::optional<FileInfo> named = context.files->info(path_.resolved);
  if (named && named->kind == FileInfo::Kind::directory) {
    fatal(usage_error, fmt::format("the input {0} is a folder; for the files in it, use {0}/*", path_.resolved));
  }
  is_glob_ = options_.glob_base && !named && path_.given.find_first_of("*?[") != std::string::npos;
  if (named && !marks_.contains(path_.given)) take_known_spelling(*named);
  const std::vector<Path> found = matches();
  if (found.empty()) {
    const std::string problem = fmt::format("no input file matches {}", path_.resolved);
    if (!options_.follow) fatal(usage_error, problem);
    context.notify(problem + " yet");
  }
  waiting_.assign_range(found);
  if (is_glob_ || waiting_.empty()) return;
  // A single file that is refused is refused before the output is touched.
  waiting_.clear();
  start(path_);
}

/// A file that was read as `in.jsonl` is not a new input when it is named `/data/in.jsonl`.
void FileSource::take_known_spelling(const FileInfo& file) {
  for (const auto& [name, mark] : marks_) {
    if (names(name, file)) path_.given = name;
  }
}

std::vector<Path> FileSource::matches() const {
  if (!is_glob_) return context_->files->info(path_.resolved) ? std::vector{path_} : std::vector<Path>();
  const std::string base = path_.given.starts_with('/') ? "" : *options_.glob_base;
  std::vector<Path> paths;
  for (const std::string& name : context_->files->match(base, path_.given)) paths.push_back({name, base + name});
  return paths;
}

bool FileSource::is_own(const std::string& path) const {
  const std::string& state = context_->state_dir;
  return context_->files->is_output(path) || (!state.empty() && real_path(path).starts_with(real_path(state) + "/"));
}

/// Opens what is unread in the file of this name, if anything is.
void FileSource::start(const Path& path) {
  const std::optional<FileInfo> info = context_->files->info(path.resolved);
  if (!info || info->kind != FileInfo::Kind::regular) return;
  const std::string stamp = stamp_of(*info);
  const auto closed = closed_.find(path.resolved);
  if (stamp != "-" && closed != closed_.end() && closed->second == stamp) return;
  if (std::ranges::any_of(open_, [&](const auto& file) { return file->info().is_same_file(*info); })) return;
  if (is_glob_ && is_own(path.resolved)) return;

  int generation = 0;
  while (marks_.contains(stream_of(path.given, generation + 1).partition)) ++generation;
  const Stream last = stream_of(path.given, generation);
  if (generation > 0 && !is_open(last.partition)) {
    if (stamp != "-" && marks_.at(last.partition).stamp == stamp) return;
    if (auto file = resume(path.resolved, last, options_.follow)) {
      progress_.total += info->size;
      open_.push_front(std::move(file));
      return;
    }
    if (!options_.follow && !options_.changed_is_new) {
      fatal("input_changed",
            fmt::format("{} has changed: it no longer begins with the {} bytes that were read from it, "
                        "or its last row has grown\n"
                        "  to read it from the start as a new input, set `on_change: new_file`, or give it a new name\n"
                        "  to start the whole pipeline over, use `bycatch reset`\n"
                        "  to continue, put the old content back",
                        path.resolved, marks_.at(last.partition).offset.bytes));
    }
  }
  if (start_renamed(path, *info)) return;
  // An empty file is not yet new content.
  const Stream next = stream_of(path.given, generation + 1);
  const bool is_new = info->size > 0 && !is_open(next.partition);
  if (is_new) {
    if (generation > 0) context_->notify(path.resolved + " has new content, which is read from its start");
    progress_.total += info->size;
    open_.push_front(
        std::make_unique<InputFile>(path.resolved, options_.format, next, *context_, Mark(), options_.follow));
  }
  if (!options_.follow || generation == 0 || is_open(last.partition)) return;
  if (sought_.insert(last.partition).second || is_new) start_rest_of(path, last);
}

/// Null if the file does not begin with what was read of this stream.
std::unique_ptr<InputFile> FileSource::resume(const std::string& path, const Stream& stream, bool is_followed) const {
  auto file =
      std::make_unique<InputFile>(path, options_.format, stream, *context_, marks_.at(stream.partition), is_followed);
  return file->reach_mark() ? std::move(file) : nullptr;
}

/// The same for a file that may have nothing to do with the stream, and need not even be readable.
std::unique_ptr<InputFile> FileSource::resume_moved(const std::string& path, const Stream& stream,
                                                    bool is_followed) const {
  try {
    return resume(path, stream, is_followed);
  } catch (const Exception&) {
    return nullptr;
  }
}

/// A file that was read under another name goes on where it was, and is not read twice.
bool FileSource::start_renamed(const Path& path, const FileInfo& info) {
  const auto known = partitions_by_inode_.find(info.inode);
  if (known == partitions_by_inode_.end()) return false;
  for (const std::string& partition : known->second) {
    const std::string name = partition.substr(0, partition.rfind(" #"));
    // Inodes are reused, so a rename is believed only where files are expected to rotate.
    const bool may_be_it = options_.follow || options_.changed_is_new || names(name, info);
    if (!may_be_it || is_open(partition)) continue;
    if (auto file = resume_moved(path.resolved, {partition, name}, options_.follow)) {
      open_.push_front(std::move(file));
      return true;
    }
  }
  return false;
}

bool FileSource::names(const std::string& name, const FileInfo& file) const {
  const auto named = context_->files->info(name.starts_with('/') ? name : options_.glob_base.value_or("") + name);
  return named && named->is_same_file(file);
}

void FileSource::remember(const std::string& partition, const std::string& checkpoint) {
  const Mark& mark = marks_[partition] = Mark::parse(checkpoint, partition);
  partitions_by_inode_[mark.inode].insert(partition);
}

/// Looks beside a file for what it held before: renamed, copied or compressed, as `app.log.1` or `app-0131.log.gz`.
void FileSource::start_rest_of(const Path& path, const Stream& stream) {
  const std::string directory = directory_of(path.resolved);
  const std::string stem = std::filesystem::path(path.resolved).stem();
  for (const std::string& name : context_->files->list(directory)) {
    const std::string other = fmt::format("{}/{}", directory, name);
    const std::optional<FileInfo> info = context_->files->info(other);
    if (!info || info->kind != FileInfo::Kind::regular || is_own(other)) continue;
    if (!name.starts_with(stem) && info->inode != marks_.at(stream.partition).inode) continue;
    if (std::ranges::any_of(open_, [&](const auto& file) { return file->info().is_same_file(*info); })) continue;
    if (auto file = resume_moved(other, stream, false)) {
      file->stop_following();
      open_.push_front(std::move(file));
      return;
    }
  }
}

bool FileSource::is_open(const std::string& partition) const {
  return std::ranges::any_of(open_, [&](const auto& file) { return file->stream().partition == partition; });
}

Source::Status FileSource::read(Chunk& chunk) {
  for (;;) {
    if (idle_files_ < open_.size()) {
      const Status status = read_first(chunk);
      if (status == Status::end && !options_.follow && waiting_.empty()) return Status::end;
      if (chunk.checkpoint() || !chunk.records().empty()) return Status::more;
    } else if (!waiting_.empty()) {
      const Path path = std::move(waiting_.front());
      waiting_.pop_front();
      start(path);
    } else if (options_.follow) {
      std::this_thread::sleep_for(poll_interval);
      look_for_changes();
      return Status::idle;
    } else {
      return Status::end;
    }
  }
}

Source::Status FileSource::read_first(Chunk& chunk) {
  const Status status = open_.front()->read(chunk);
  const std::string partition = open_.front()->stream().partition;
  if (chunk.checkpoint()) remember(partition, *chunk.checkpoint());
  if (status == Status::more) return status;

  std::unique_ptr<InputFile> file = std::move(open_.front());
  open_.pop_front();
  if (status == Status::idle && !file->was_rewritten() && open_.size() < max_open_files) {
    open_.push_back(std::move(file));
    ++idle_files_;
  } else {
    progress_.done += file->stored_bytes_read();
    if (!file->was_rewritten()) closed_[file->path()] = file->stamp();
  }
  return status;
}

void FileSource::look_for_changes() {
  idle_files_ = 0;
  const std::vector<Path> found = matches();
  for (const auto& file : open_) {
    const std::optional<FileInfo> named = context_->files->info(file->path());
    if (named && named->is_same_file(file->info())) continue;
    // It was rotated or removed. Open files are read before waiting ones, so its rest comes before its successor.
    file->note_rotation();
    if (file->quiet_time() > rotation_grace) file->stop_following();
  }
  waiting_.assign_range(found);
}

Source::Progress FileSource::progress() const {
  if (options_.follow) return {};
  const std::uint64_t done = progress_.done + (open_.empty() ? 0 : open_.front()->stored_bytes_read());
  // The size of the files that wait is not known.
  return {done, waiting_.empty() ? std::max(done, progress_.total) : 0};
}

}  // namespace bycatch::file
