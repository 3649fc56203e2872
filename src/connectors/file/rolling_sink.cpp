#include "connectors/file/rolling_sink.hpp"

#include "connectors/file/file_sink.hpp"
#include "connectors/file/read_back.hpp"
#include "json/number.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <iomanip>
#include <sstream>

namespace bycatch::file {

RollingSink::RollingSink(Path path, FileMode mode, std::optional<formats::CsvStyle> csv, Roll roll)
    : path_(std::move(path)),
      mode_(mode),
      encoder_(std::move(csv)),
      directory_(directory_of(path_.resolved)),
      prefix_(std::filesystem::path(path_.resolved).stem().string() + "-"),
      extension_(std::filesystem::path(path_.resolved).extension()),
      roller_(roll, mutex_, open_part()) {}

std::optional<RollingSink::State> RollingSink::parse(const std::string& text) const {
  if (!is_rolling_state(text)) return std::nullopt;
  std::istringstream in(text);
  State state;
  std::string word;
  std::string path;
  if (!(in >> word >> word >> state.first >> state.number >> state.length >> std::quoted(path))) {
    fatal("damaged_state", "what is stored about the output files is damaged");
  }
  state.columns = read_columns(in);
  if (path == path_.given) return state;
  if (text.starts_with(unfinished_roll_prefix)) refuse_switch_after_crash();
  return std::nullopt;
}

std::string RollingSink::path_of(std::int64_t number, bool is_part) const {
  const std::string name = fmt::format("{}{:06}{}", prefix_, number, extension_);
  return is_part ? fmt::format("{}/.{}.part", directory_, name) : fmt::format("{}/{}", directory_, name);
}

std::optional<std::int64_t> RollingSink::number_of(std::string_view name, bool is_part) const {
  const std::string_view rest = name.substr(std::min(name.size(), prefix_.size() + (is_part ? 1 : 0)));
  const auto number = json::to_int64(rest.substr(0, rest.find_first_not_of("0123456789")));
  return number && path_of(*number, is_part) == fmt::format("{}/{}", directory_, name) ? number : std::nullopt;
}

std::vector<std::int64_t> RollingSink::numbers_on_disk(bool of_parts) const {
  std::vector<std::int64_t> numbers;
  for (const std::string& name : context_->files->list(directory_)) {
    if (const auto number = number_of(name, of_parts)) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::string RollingSink::open(const Context& context, const std::optional<std::string>& state) {
  context_ = &context;
  const std::optional<State> saved = parse(state.value_or(""));
  if (const auto plain = OutputState::parse(state.value_or("")); plain && plain->dirty) refuse_switch_after_crash();
  context.files->make_directory(directory_, false);
  lock_ = context.files->open(fmt::format("{}/.{}lock{}", directory_, prefix_, extension_), FileSystem::Mode::append);
  if (!lock_->try_lock()) fatal("output_locked", fmt::format("another run is writing {}", path_.resolved));
  context.files->note_output(path_.resolved, [this, directory = real_path(directory_)](const std::string& path) {
    return directory_of(path) == directory && number_of(std::filesystem::path(path).filename().string(), false);
  });

  state_ = saved.value_or(State());
  recover_parts();
  adopt_files();
  // Each file has its own header, so new columns need only a new file.
  encoder_.open(encoder_.has_given_columns() ? std::vector<std::string>() : state_.columns, path_.resolved);
  unpublished_ = state_.number;
  roller_.start();
  return seal(false);
}

/// Finishes what a crash left: what was committed gets its name, and the rest is written again.
void RollingSink::recover_parts() {
  FileSystem& files = *context_->files;
  for (const std::int64_t number : numbers_on_disk(true)) {
    const std::string part = path_of(number, true);
    if (number == state_.number && state_.length > 0) {
      const std::unique_ptr<File> file = files.open(part, FileSystem::Mode::append);
      if (file->info().size < state_.length) fatal("output_changed", part + " has lost committed lines");
      file->truncate(state_.length);
      file->sync();
    } else if (number >= state_.number) {
      files.remove(part);
      continue;
    }
    files.rename(part, path_of(number, false));
  }
  files.sync_directory(directory_);
  if (std::exchange(state_.length, 0) > 0) ++state_.number;
}

/// Deals with files that have the names to come.
void RollingSink::adopt_files() {
  std::int64_t next = state_.number;
  for (const std::int64_t number : numbers_on_disk(false)) {
    if (number < state_.number) continue;
    if (mode_ == FileMode::refuse) refuse_existing(path_of(number, false));
    if (mode_ == FileMode::overwrite) {
      // Only an unbroken run of numbers is an earlier output; `out-202401.csv` is something else.
      if (number != next++) break;
      context_->files->remove(path_of(number, false));
      context_->notify("removed " + path_of(number, false) + ", since `mode` is overwrite");
    } else {
      state_.first = state_.number = number + 1;
    }
  }
}

void RollingSink::write(Rows& rows, std::vector<Rejection>& rejections) {
  const Encoder::Text text = encoder_.text_of(rows, rejections);
  const std::scoped_lock lock(mutex_);
  roller_.write(text, encoder_);
}

Roller::Output RollingSink::open_part() {
  const auto append = [this](std::string_view bytes) {
    part_->write(bytes);
    state_.length += bytes.size();
  };
  const auto publish = [this](const std::exception_ptr& last_failure) {
    // After a sync that failed, one that succeeds proves nothing.
    if (last_failure) std::rethrow_exception(last_failure);
    finish_part();
    publish_before(state_.number);
  };
  return {.begin = [this] { part_ = context_->files->open(path_of(state_.number, true), FileSystem::Mode::append); },
          .append = append,
          .finish = [this] { finish_part(); },
          .publish = publish};
}

void RollingSink::finish_part() {
  part_->sync();
  part_.reset();
  ++state_.number;
  state_.length = 0;
}

std::string RollingSink::seal(bool last) {
  const std::scoped_lock lock(mutex_);
  roller_.seal(last);
  sealed_number_ = state_.number;
  std::ostringstream text;
  text << fmt::format("{}{} {} {} ", last ? "roll done " : unfinished_roll_prefix, state_.first, state_.number,
                      state_.length)
       << std::quoted(path_.given);
  write_columns(text, encoder_.columns());
  return text.str();
}

void RollingSink::sync() {
  const std::scoped_lock lock(mutex_);
  if (part_) part_->sync();
  context_->files->sync_directory(directory_);
}

void RollingSink::committed() {
  const std::scoped_lock lock(mutex_);
  roller_.committed();
  publish_before(sealed_number_);
}

void RollingSink::publish_before(std::int64_t number) {
  if (unpublished_ >= number) return;
  for (; unpublished_ < number; ++unpublished_) {
    context_->files->rename(path_of(unpublished_, true), path_of(unpublished_, false));
  }
  context_->files->sync_directory(directory_);
}

void RollingSink::close() noexcept {
  roller_.stop();
  part_.reset();
  if (lock_) context_->files->forget_output(path_.resolved);
  lock_.reset();
}

std::optional<Sink::Removal> RollingSink::plan_removal(const Context& context, const std::string& state) {
  context_ = &context;
  const std::optional<State> saved = parse(state);
  if (!saved) return std::nullopt;
  std::vector<std::string> paths;
  for (const bool is_part : {false, true}) {
    for (const std::int64_t number : numbers_on_disk(is_part)) {
      const bool is_own = number >= saved->first && number < saved->number + (saved->length > 0 ? 1 : 0);
      if (is_part || is_own) paths.push_back(path_of(number, is_part));
    }
  }
  if (saved->first > 1) {
    context.notify(
        fmt::format("the files before {} stay; a new run repeats any records that this pipeline wrote to them",
                    path_of(saved->first, false)));
  }
  if (paths.empty()) return std::nullopt;
  return Removal{fmt::format("{} output files in {}", paths.size(), directory_), [paths, &context] {
                   for (const std::string& path : paths) context.files->remove(path);
                 }};
}

std::int64_t RollingSink::audit(const Context& context, const std::string& state, Findings& findings) {
  context_ = &context;
  const std::optional<State> saved = parse(state);
  if (!saved) return 0;
  std::int64_t records = 0;
  std::vector<std::int64_t> gone;
  for (std::int64_t number = saved->first; number < saved->number + (saved->length > 0 ? 1 : 0); ++number) {
    const std::unique_ptr<File> file = open_to_read(number);
    if (!file) {
      gone.push_back(number);
      continue;
    }
    const std::string path = path_of(number, false);
    const std::uint64_t size = file->info().size;
    const std::uint64_t committed = number == saved->number ? saved->length : size;
    if (size < committed) {
      findings.push_back({.type = "output_changed",
                          .message = fmt::format("{} has {} bytes, but {} were committed", path, size, committed)});
    }
    records += read_back(*file, {path, 0, std::min(size, committed), !saved->columns.empty(), encoder_.has_header()},
                         findings);
  }
  if (!gone.empty()) findings.push_back(missing_output(path_of(gone.front(), false)));
  if (gone.size() > 1) findings.back().message += fmt::format(", as are {} later files", gone.size() - 1);
  return records;
}

std::unique_ptr<File> RollingSink::open_to_read(std::int64_t number) const {
  // In the order in which a run renames it, which may happen at any moment.
  for (const bool is_part : {true, false}) {
    const std::string path = path_of(number, is_part);
    try {
      if (context_->files->info(path)) return context_->files->open(path, FileSystem::Mode::read);
    } catch (const Exception&) {
      if (context_->files->info(path)) throw;
    }
  }
  return nullptr;
}

}  // namespace bycatch::file
