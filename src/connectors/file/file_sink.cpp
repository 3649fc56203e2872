#include "connectors/file/file_sink.hpp"

#include "connectors/file/read_back.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <iomanip>
#include <ranges>
#include <sstream>
#include <utility>

namespace bycatch::file {
namespace {

std::string tail_hash_of(File& file, std::uint64_t length) {
  const std::uint64_t bytes = std::min<std::uint64_t>(length, 4096);
  return hex_of(hash_of(file.read_string(length - bytes, bytes)));
}

/// So that the first record does not join a line that someone else left open.
void end_last_line(File& file) {
  const std::uint64_t size = file.info().size;
  if (size > 0 && file.read_string(size - 1, 1) != "\n") file.write("\n");
}

}  // namespace

void refuse_existing(const std::string& path) {
  fatal("output_exists", fmt::format("{} exists, and this pipeline did not write it\n"
                                     "  move it away, or set `mode: append` or `mode: overwrite` on the sink",
                                     path));
}

void refuse_switch_after_crash() {
  fatal("output_changed",
        "the last run did not stop cleanly; run once more with the sink's `path` and `roll` as they were");
}

std::optional<OutputState> OutputState::parse(const std::string& text) {
  if (text.empty() || is_rolling_state(text)) return std::nullopt;
  OutputState state;
  std::size_t earlier_count = 0;
  std::istringstream in(text);
  if (!(in >> state.dirty >> state.inode >> state.start >> state.length >> state.tail_hash >>
        std::quoted(state.path.given) >> std::quoted(state.path.resolved) >> earlier_count)) {
    fatal("damaged_state", "what is stored about the output file is damaged");
  }
  for (std::string earlier; state.earlier.size() < earlier_count && in >> std::quoted(earlier);)
    state.earlier.push_back(earlier);
  state.columns = read_columns(in);
  return state;
}

std::string OutputState::to_string() const {
  std::ostringstream text;
  text << fmt::format("{:d} {} {} {} {} ", dirty, inode, start, length, tail_hash) << std::quoted(path.given) << ' '
       << std::quoted(path.resolved) << ' ' << earlier.size();
  for (const std::string& state : earlier) text << ' ' << std::quoted(state);
  write_columns(text, columns);
  return text.str();
}

bool OutputState::matches(File& file) const {
  const FileInfo info = file.info();
  // Content decides, so that a copy of the whole folder can go on. An empty beginning matches anything.
  if (length == 0) return info.size == 0 || (dirty && info.inode == inode);
  return info.size >= length && tail_hash_of(file, length) == tail_hash;
}

std::string FileSink::open(const Context& context, const std::optional<std::string>& state) {
  context_ = &context;
  if (state && state->starts_with(unfinished_roll_prefix)) refuse_switch_after_crash();
  std::optional<OutputState> saved = OutputState::parse(state.value_or(""));
  if (saved && saved->dirty) cut_back(*saved, path_of(*saved));

  context.files->make_directory(directory_of(path_.resolved), false);
  file_ = open_locked(path_.resolved);
  const std::uint64_t size = file_->info().size;
  state_ = {.path = {path_.given, absolute_path()}};
  if (saved) saved = sort_out(std::move(*saved));
  check_no_other_writer();
  if (saved && size > 0 && size == saved->length && saved->matches(*file_)) {
    state_.start = saved->start;
    state_.columns = saved->columns;
  } else if (size > 0) {
    const bool had_lines = saved && saved->length > saved->start;
    adopt(had_lines);
    if (had_lines) state_.earlier.push_back(saved->to_string());
  }
  const FileInfo info = file_->info();
  if (state_.columns.empty() && info.size > 0) state_.columns = encoder_.columns_in(file_->read_string(0, 1 << 20));
  encoder_.open(state_.columns, path_.resolved);
  context.files->note_output(path_.resolved,
                             [own = real_path(path_.resolved)](const std::string& path) { return path == own; });
  if (!context.state_dir.empty()) file_->set_owner_note(real_path(context.state_dir));
  if (size > 0) file_->sync();
  context.files->sync_directory(directory_of(path_.resolved));
  state_.inode = info.inode;
  state_.length = info.size;
  return seal(false);
}

std::optional<OutputState> FileSink::sort_out(OutputState saved) {
  constexpr std::size_t max_remembered = 400;
  std::vector<std::string> all = std::exchange(saved.earlier, {});
  all.push_back(saved.to_string());
  std::optional<OutputState> present;
  for (const std::string& text : all | std::views::reverse) {
    OutputState state = OutputState::parse(text).value();
    if (!present && path_of(state) == path_.resolved) {
      present = std::move(state);
    } else if (state.length > state.start && state_.earlier.size() < max_remembered &&
               context_->files->info(path_of(state))) {
      state_.earlier.insert(state_.earlier.begin(), text);
    }
  }
  return present;
}

/// What followed another pipeline's last commit will be cut when it runs again, and ours would be cut with it.
void FileSink::check_no_other_writer() const {
  const std::string writer = file_->owner_note();
  if (writer.empty() || writer == real_path(context_->state_dir)) return;
  if (!context_->files->info(writer + "/state.db") && !context_->files->info(writer + "/copy")) return;
  fatal("output_locked",
        fmt::format("the pipeline with the state {} did not finish writing {}; run or reset that one first", writer,
                    path_.resolved));
}

std::string FileSink::absolute_path() const { return std::filesystem::absolute(path_.resolved).lexically_normal(); }

std::string FileSink::path_of(const OutputState& saved) const {
  return saved.path.given == path_.given || saved.path.resolved == absolute_path() ? path_.resolved
                                                                                   : saved.path.resolved;
}

std::unique_ptr<File> FileSink::open_locked(const std::string& path) const {
  std::unique_ptr<File> file = context_->files->open(path, FileSystem::Mode::append);
  if (!file->try_lock()) fatal("output_locked", fmt::format("another run is writing {}", path));
  return file;
}

/// Removes what a crash left after the last commit, and keeps a copy of it.
void FileSink::cut_back(const OutputState& saved, const std::string& path) const {
  const bool exists = context_->files->info(path).has_value();
  if (!exists && saved.length == 0) return;
  const std::unique_ptr<File> file = exists ? open_locked(path) : nullptr;
  if (!file || !saved.matches(*file)) {
    fatal("output_changed", fmt::format("the last run did not stop cleanly, and {} has since been {}\n"
                                        "  to continue, put that file back\n"
                                        "  to start over, use `bycatch reset`",
                                        path, exists ? "changed" : "removed"));
  }
  const std::uint64_t size = file->info().size;
  if (size == saved.length) {
    file->set_owner_note({});
    return;
  }

  const std::string directory = context_->state_dir + "/cut";
  context_->files->make_directory(directory, true);
  const std::string copy_path = fmt::format("{}/{}-{}", directory, saved.length, tail_hash_of(*file, size));
  const std::unique_ptr<File> copy = context_->files->open(copy_path, FileSystem::Mode::append_private);
  copy->truncate(0);
  constexpr std::size_t piece_bytes = 1 << 20;
  for (std::uint64_t at = saved.length; at < size; at += piece_bytes) copy->write(file->read_string(at, piece_bytes));
  copy->sync();
  context_->files->sync_directory(directory);
  file->truncate(saved.length);
  file->sync();
  file->set_owner_note({});
  if (context_->is_restart) return;
  context_->notify(
      fmt::format("the last run did not stop cleanly; cut {} of uncommitted output from {} (a copy is in {})",
                  size_text(size - saved.length), path, directory));
}

/// Takes over a file whose content is not what this pipeline left.
void FileSink::adopt(bool had_committed_lines) {
  if (mode_ == FileMode::append) {
    end_last_line(*file_);
    state_.start = file_->info().size;
  } else if (had_committed_lines) {
    // Not even `overwrite` may drop records that will never be read again.
    fatal("output_changed", fmt::format("{} has changed since this pipeline last wrote it\n"
                                        "  to add to it as it is, set `mode: append` on the sink\n"
                                        "  to begin a new file, move it away",
                                        path_.resolved));
  } else if (mode_ == FileMode::overwrite) {
    file_->truncate(0);
  } else {
    refuse_existing(path_.resolved);
  }
}

void FileSink::write(Rows& rows, std::vector<Rejection>& rejections) {
  const std::string_view text = encoder_.text_of(rows, rejections).bytes;
  if (state_.length == 0 && !text.empty()) {
    const std::string header = encoder_.header();
    file_->write(header);
    state_.length = header.size();
  }
  file_->write(text);
  state_.length += text.size();
  bytes_since_writeback_ += text.size();
  if (bytes_since_writeback_ >= 8UZ << 20) {
    bytes_since_writeback_ = 0;
    file_->start_writeback();
  }
}

std::string FileSink::seal(bool last) {
  const std::optional<FileInfo> named = context_->files->info(path_.resolved);
  const FileInfo info = file_->info();
  if (!named || !named->is_same_file(info) || info.size != state_.length) {
    fatal("output_changed", fmt::format("{} was moved, removed or changed while it was being written", path_.resolved));
  }
  state_.dirty = !last;
  state_.columns = encoder_.columns();
  state_.tail_hash = tail_hash_of(*file_, state_.length);
  return state_.to_string();
}

void FileSink::sync() { file_->sync(); }

void FileSink::close() noexcept {
  if (file_) context_->files->forget_output(path_.resolved);
  if (file_ && state_.inode != 0 && !state_.dirty) file_->set_owner_note({});
  file_.reset();
}

std::optional<Sink::Removal> FileSink::plan_removal(const Context& context, const std::string& state) {
  context_ = &context;
  const std::optional<OutputState> saved = OutputState::parse(state);
  if (!saved) return std::nullopt;
  const auto note_what_stays = [&](const OutputState& stays) {
    if (stays.length > stays.start && context.files->info(path_of(stays))) {
      context.notify(fmt::format("records that this pipeline wrote to {} stay there, and a new run writes them again",
                                 path_of(stays)));
    }
  };
  for (const std::string& earlier : saved->earlier) note_what_stays(OutputState::parse(earlier).value());
  const std::string path = path_of(*saved);
  if (!context.files->info(path)) return std::nullopt;
  const std::shared_ptr<File> file = open_locked(path);
  const std::uint64_t size = file->info().size;
  // Only what is known to be this pipeline's own is ever removed.
  if (!saved->matches(*file) || (size != saved->length && !saved->dirty) || size == saved->start) {
    note_what_stays(*saved);
    return std::nullopt;
  }
  return Removal{fmt::format("{} of output in {}", size_text(size - saved->start), path), [=, &context] {
                   file->truncate(saved->start);
                   file->set_owner_note({});
                   file->sync();
                   if (saved->start == 0 && !std::filesystem::is_symlink(path)) context.files->remove(path);
                 }};
}

std::int64_t FileSink::audit(const Context& context, const std::string& state, Findings& findings) {
  context_ = &context;
  const std::optional<OutputState> saved = OutputState::parse(state);
  if (!saved) return 0;
  std::int64_t records = 0;
  for (const std::string& text : saved->earlier) {
    if (const auto earlier = OutputState::parse(text)) records += audit_file(*earlier, /*is_latest=*/false, findings);
  }
  return records + audit_file(*saved, /*is_latest=*/true, findings);
}

std::int64_t FileSink::audit_file(const OutputState& saved, bool is_latest, Findings& findings) const {
  using enum Finding::Weight;
  if (saved.length == saved.start) return 0;
  const std::string path = path_of(saved);
  // The next run must find a dirty file as it was left. Any other may have been moved away.
  const bool is_needed = is_latest && saved.dirty;
  if (context_->files->info(path).value_or(FileInfo()).size == 0) {
    findings.push_back(missing_output(path));
    if (is_needed) findings.back().weight = damage;
    return 0;
  }
  const std::unique_ptr<File> file = context_->files->open(path, FileSystem::Mode::read);
  const std::uint64_t size = file->info().size;
  if (!saved.matches(*file)) {
    findings.push_back(
        {is_latest ? damage : absence, "output_changed",
         size < saved.length
             ? fmt::format("{} has {} bytes, but {} were committed", path, size, saved.length)
             : fmt::format("the bytes before {} in {} are not those that were committed", saved.length, path)});
    if (!is_latest) return 0;
  } else if (is_needed && size > saved.length) {
    findings.push_back(
        {note, "output_uncommitted",
         fmt::format("{} ends with {} that no commit covers yet", path, size_text(size - saved.length))});
  } else if (is_latest && size > saved.length) {
    findings.push_back(
        {mode_ == FileMode::append ? note : damage, "output_grown",
         fmt::format("{} ends with {} that this pipeline did not write", path, size_text(size - saved.length))});
  }
  return read_back(*file,
                   {path, saved.start, std::min(size, saved.length), !saved.columns.empty(), encoder_.has_header()},
                   findings);
}

std::string StreamSink::open(const Context& context, const std::optional<std::string>& state) {
  // What is known of an earlier output file stays, for when the pipeline writes it again.
  state_ = state.value_or("");
  encoder_.open({}, path_.resolved);
  has_begun_ = false;
  file_ = context.files->open(path_.resolved, FileSystem::Mode::append_stream);
  return state_;
}

void StreamSink::write(Rows& rows, std::vector<Rejection>& rejections) {
  const std::string_view text = encoder_.text_of(rows, rejections).bytes;
  if (!text.empty() && !std::exchange(has_begun_, true)) file_->write(encoder_.header());
  file_->write(text);
}

void StreamSink::sync() {
  if (file_->info().kind == FileInfo::Kind::regular) file_->sync();
}

}  // namespace bycatch::file
