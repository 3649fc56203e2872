#include "triage/forward/copies.hpp"

#include "json/writer.hpp"
#include "store/sql/forward_rows.hpp"
#include "triage/export.hpp"

#include <fmt/format.h>

#include <sstream>
#include <thread>

namespace bycatch::triage {
namespace {

constexpr std::size_t brief_copy_bytes = 1024;
constexpr std::chrono::milliseconds idle_wait{25};

}  // namespace

ForwardCursor ForwardCursor::of(const Checkpoints& checkpoints) {
  ForwardCursor cursor;
  if (!checkpoints.empty()) std::istringstream(checkpoints.begin()->second) >> cursor.letter >> cursor.resolution;
  return cursor;
}

std::string ForwardCursor::text() const { return fmt::format("{} {}", letter, resolution); }

std::string copy_of(Letter letter, CopyId id, const ForwardTarget& target, const Desk& desk) {
  // The letter may have been resolved already, but a copy of its own tells of that.
  if (target.with_resolutions && !id.is_resolution) {
    letter.resolved_at.reset();
    letter.resolution.reset();
  }
  Buffer out;
  const std::size_t max_bytes = id.is_brief ? brief_copy_bytes : target.max_bytes;
  if (record_size(letter.failed) <= max_bytes) write_letter(letter, desk.pipeline_name(), out, [] {});
  if (out.empty() || out.size() > max_bytes) {
    cut_to_fit(letter, desk.pipeline_name(), max_bytes,
               desk.folder().is_shared() ? desk.folder().store_path() : real_path(desk.folder().store_path()));
    out.clear();
    write_letter(letter, desk.pipeline_name(), out, [] {});
  }
  if (!target.is_table) return std::string(out.view().substr(0, out.size() - 1));
  RecordCodec codec;
  return json::to_string(letter_row(letter, desk.pipeline_name(), codec));
}

Source::Status CopySource::read(Chunk& chunk) {
  const bool is_last_call = is_last_call_;
  const ForwardCursor before = cursor_;
  // In this order, so that no resolution comes before its letter.
  const std::int64_t last_resolution = sql::last_resolution_id(desk_.database());
  read_letters(sql::last_letter_id(desk_.database()), chunk);
  read_resolutions(last_resolution, chunk);
  if (cursor_ != before) chunk.set_checkpoint(cursor_.text());
  if (chunk.full()) return Status::more;
  if (is_last_call) return Status::end;
  if (cursor_ == before) std::this_thread::sleep_for(idle_wait);
  return Status::idle;
}

void CopySource::add(Letter& letter, bool is_resolution, Chunk& chunk) {
  const CopyId id{letter.id, is_resolution};
  desk_.redactor().mask(letter);
  chunk.add(copy_of(std::move(letter), id, target_, desk_), id.position());
}

Bits CopySource::owed(std::int64_t block, Bits bits) {
  return target_.category ? sql::first_stored_as(desk_.database(), block, bits, *target_.category) : bits;
}

void CopySource::read_letters(std::int64_t last_id, Chunk& chunk) {
  if (cursor_.letter == last_id) return;
  sql::FailureReader reader(desk_.database());
  const auto take = [&](Letter& letter) {
    cursor_.letter = letter.id;
    add(letter, false, chunk);
    return !chunk.full();
  };
  const sql::Scope scope{.selection = {.with_resolved = true}, .after_id = cursor_.letter};
  sql::scan_letters(desk_.database(), scope, [&](std::int64_t block, Bits found) {
    // The scan may have missed some of the letters that were stored while it ran.
    const Bits bits = owed(block, found & ~bits_after(block, last_id));
    return (bits == 0 || sql::read_block(desk_.database(), reader, block, bits, take)) && block < block_of(last_id);
  });
  if (!chunk.full()) cursor_.letter = last_id;
}

void CopySource::read_resolutions(std::int64_t last_id, Chunk& chunk) {
  sql::FailureReader reader(desk_.database());
  while (cursor_.resolution < last_id && !chunk.full()) {
    const auto next =
        target_.with_resolutions ? sql::resolution_after(desk_.database(), cursor_.resolution) : std::nullopt;
    if (!next || next->id > last_id) {
      cursor_.resolution = last_id;
      return;
    }
    cursor_.resolution = next->id;
    const Bits bits = owed(next->block, next->bits);
    if (bits == 0) continue;
    sql::read_block(desk_.database(), reader, next->block, bits, [&](Letter& letter) {
      add(letter, true, chunk);
      return true;
    });
  }
}

}  // namespace bycatch::triage
