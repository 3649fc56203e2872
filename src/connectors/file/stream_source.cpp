#include "connectors/file/stream_source.hpp"

#include "json/number.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <utility>

namespace bycatch::file {
namespace {

using formats::Offset;
using formats::RecordReader;

constexpr std::string_view partition_prefix = "spool ";

Offset offset_of(const std::string& checkpoint) {
  Offset offset;
  std::istringstream in(checkpoint);
  if (!(in >> offset.bytes >> offset.line_ends)) fatal("damaged_state", "a spool's checkpoint is damaged");
  in >> std::quoted(offset.state);
  return offset;
}

Offset offset_in(const Checkpoints& checkpoints, const Stream& stream) {
  const auto saved = checkpoints.find(stream.partition);
  return saved != checkpoints.end() ? offset_of(saved->second) : Offset();
}

std::string partition_of(std::int64_t number) { return fmt::format("{}{}", partition_prefix, number); }

formats::ByteInput stored_input(std::shared_ptr<File> spool, const Offset& start) {
  return [spool = std::move(spool), at = start.bytes](char* into, std::size_t bytes) mutable {
    const std::size_t count = spool->read_at(at, into, bytes);
    at += count;
    return count;
  };
}

}  // namespace

bool is_spool(const std::string& partition) {
  return partition.starts_with(partition_prefix) && json::to_int64(partition.substr(partition_prefix.size()));
}

void StreamSource::open(const Context& context, const Checkpoints& checkpoints) {
  context_ = &context;
  spools_.clear();
  current_ = 0;
  std::int64_t last = 0;
  for (const auto& [partition, checkpoint] : checkpoints) {
    if (!is_spool(partition)) continue;
    last = std::max(last, json::to_int64(partition.substr(partition_prefix.size())).value_or(0));
  }
  const std::string directory = context.state_dir + "/spool";
  if (!context.state_dir.empty()) {
    context.files->make_directory(directory, true);
    for (const std::string& name : context.files->list(directory)) {
      const auto number = json::to_int64(name);
      if (number) resume_spool(*number, checkpoints);
      last = std::max(last, number.value_or(0));
    }
  }

  if (context.is_restart && (path_.given != "-" || context.files->info(packed_flag()))) {
    fatal("cannot_continue",
          "the run had to start again, and only plain text on standard input can be read on after that; "
          "the next run finishes what was taken so far");
  }
  if (context.is_restart && !spools_.empty() && spools_.back().stream.partition == partition_of(last)) {
    // The same input goes on, perhaps in the middle of a line.
    Spool& spool = spools_.back();
    new_spool_ = spool.file;
    const Offset offset = offset_in(checkpoints, spool.stream);
    const auto take = [stored = stored_input(spool.file, offset), pipe = open_pipe(), is_caught_up = false](
                          char* into, std::size_t bytes) mutable {
      const std::optional<std::size_t> count = is_caught_up ? 0 : stored(into, bytes);
      is_caught_up = count == 0;
      return is_caught_up ? pipe(into, bytes) : count;
    };
    spool.reader = std::make_unique<RecordReader>(take, format_, name(), spool.stream, context, offset);
    return;
  }
  Spool& spool = add_spool(last + 1);
  new_spool_ = spool.file;
  if (new_spool_) {
    if (context.files->info(packed_flag())) context.files->remove(packed_flag());
    context.files->sync_directory(directory);
  }
  spool.reader = std::make_unique<RecordReader>(open_pipe(), format_, name(), spool.stream, context);
}

formats::ByteInput StreamSource::open_pipe() const {
  const std::shared_ptr<File> input = context_->files->open(path_.resolved, FileSystem::Mode::read);
  const auto taken = std::make_shared<std::size_t>();
  const auto take = [input, taken](char* into, std::size_t bytes) -> std::optional<std::size_t> {
    if (!input->wait_readable(std::chrono::milliseconds(20))) return std::nullopt;
    const std::size_t count = input->read(into, bytes);
    *taken += count;
    return count;
  };
  // The spool holds plain text, so that a later run can begin in the middle of it.
  return [this, text = formats::unpack(take, format_.encoding, name()), taken, kept = 0UZ, is_flagged = false](
             char* into, std::size_t bytes) mutable {
    const std::optional<std::size_t> count = text(into, bytes);
    if (!new_spool_ || !count) return count;
    // A line end marks the true end of the input, so that a later run does not take the last line for a cut one.
    new_spool_->write(*count > 0 ? std::string_view(into, *count) : "\n");
    kept += *count;
    if (kept != *taken && !std::exchange(is_flagged, true))
      context_->files->open(packed_flag(), FileSystem::Mode::append_private);
    return count;
  };
}

StreamSource::Spool& StreamSource::add_spool(std::int64_t number) {
  Spool& spool = spools_.emplace_back();
  spool.stream = {partition_of(number), path_.given == "-" ? "stdin" : path_.given};
  if (!context_->state_dir.empty()) {
    spool.path = fmt::format("{}/spool/{:010}", context_->state_dir, number);
    spool.file = context_->files->open(spool.path, FileSystem::Mode::append_private);
  }
  return spool;
}

void StreamSource::resume_spool(std::int64_t number, const Checkpoints& checkpoints) {
  Spool& spool = add_spool(number);
  const Offset offset = offset_in(checkpoints, spool.stream);
  spool.file->sync();
  spool.reader = std::make_unique<RecordReader>(stored_input(spool.file, offset), format_,
                                                "the input of an earlier run", spool.stream, *context_, offset);
  spool.reader->allow_unfinished();
}

Source::Status StreamSource::read(Chunk& chunk) {
  Spool& spool = spools_[current_];
  const std::uint64_t before = spool.reader->offset().bytes;
  Status status{};
  try {
    status = spool.reader->read(chunk);
  } catch (const Exception& exception) {
    // Input that is refused whole was never accepted. Kept, it would stop every later run too.
    if (exception.error().type == "wrong_format" && spool.file) context_->files->remove(spool.path);
    throw;
  }
  const Offset offset = spool.reader->offset();
  if (offset.state.empty()) chunk.set_stream(std::make_shared<Stream>(spool.stream));
  if (status == Status::end || (offset.bytes != before && !spool.reader->is_inside_record())) {
    std::ostringstream checkpoint;
    checkpoint << offset.bytes << ' ' << offset.line_ends << ' ' << std::quoted(offset.state);
    chunk.set_checkpoint(checkpoint.str() + (status == Status::end ? " end" : ""));
  }
  return status == Status::end && ++current_ < spools_.size() ? Status::more : status;
}

void StreamSource::sync() {
  if (new_spool_) new_spool_->sync();
}

void StreamSource::acknowledge(const Checkpoints& checkpoints) {
  for (const Spool& spool : spools_) {
    const auto committed = checkpoints.find(spool.stream.partition);
    if (committed == checkpoints.end() || !spool.file) continue;
    if (committed->second.ends_with(" end")) {
      context_->files->remove(spool.path);
    } else {
      spool.file->forget_before(offset_of(committed->second).bytes);
    }
  }
}

}  // namespace bycatch::file
