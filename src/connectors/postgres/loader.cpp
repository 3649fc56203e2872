#include "connectors/postgres/loader.hpp"

#include "connectors/postgres/errors.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace bycatch::pgsink {
namespace {

constexpr int confirmations_for_trust = 3;
constexpr std::string_view not_null_violation = "23502";
constexpr std::string_view foreign_key_violation = "23503";

}  // namespace

void Loader::load(const Lines& lines, std::vector<Rejection>& rejections) {
  lines_ = &lines;
  rejections_.clear();
  std::vector<std::size_t> rows;
  rows.reserve(lines.size());
  // Once the server takes a doubtful row, the others are not worth a trial each.
  bool doubts_hold = true;
  for (std::size_t row = 0; row < lines.size(); ++row) {
    if (doubts_hold && lines[row].is_doubtful) {
      doubts_hold = is_refused_anywhere(row);
      if (doubts_hold) continue;
    }
    rows.push_back(row);
  }
  place_all(rows);
  // With no version, a row that is written late could overwrite a newer one.
  if (table_.refers_to_itself && (!table_.is_upserted || table_.has_version)) retry_orphans();
  rejections.append_range(std::views::as_rvalue(rejections_));
}

/// A trial out of turn, so that the row does not spoil a slice, and its letter still has the server's own words.
bool Loader::is_refused_anywhere(std::size_t row) {
  const std::optional<Failure> failure = statements_.attempt(*lines_, {&row, 1});
  statements_.undo();
  if (!failure || (!failure->refusal.sqlstate.starts_with("22") && failure->refusal.sqlstate != not_null_violation))
    return false;
  reject(row, *failure);
  return true;
}

bool Loader::place_all(Slice rows) {
  const std::size_t before = rejections_.size();
  while (!rows.empty()) rows = rows.subspan(place_some(rows.first(std::min(rows.size(), slice_size()))));
  return rejections_.size() == before;
}

std::size_t Loader::place_some(Slice rows) {
  const std::optional<Failure> failure = statements_.attempt(*lines_, rows);
  if (!failure) {
    clean_rows_ += rows.size();
    return rows.size();
  }
  if (rows.size() == 1) {
    reject(rows.front(), *failure);
    note_refusal();
    return 1;
  }
  rows_are_named_ = failure->named && confirmations_[failure->lead] >= 0;
  if (rows_are_named_) return place_up_to_named(rows, *failure);
  if (!place_all(rows.first(failure->first))) return failure->first;
  return failure->first + place_by_halving(rows.subspan(failure->first, failure->count));
}

std::size_t Loader::place_up_to_named(Slice rows, const Failure& failure) {
  const std::size_t named = failure.named.value();
  // It may have clashed only with a row that is now refused itself.
  if (!place_all(rows.first(named))) return named;
  int& confirmations = confirmations_[failure.lead];
  if (confirmations >= confirmations_for_trust) {
    reject(rows[named], failure);
    note_refusal();
    return named + 1;
  }
  const std::size_t before = rejections_.size();
  place_some(rows.subspan(named, 1));
  const bool is_same = rejections_.size() > before && rejections_.back().error.type == failure.refusal.sqlstate;
  confirmations = is_same && confirmations >= 0 ? confirmations + 1 : -1;
  return named + 1;
}

/// For rows that have failed together. Where one half is written, the other need not be tried whole.
std::size_t Loader::place_by_halving(Slice rows) {
  std::size_t done = 0;
  while (rows.size() - done > 1) {
    const Slice half = rows.subspan(done, (rows.size() - done) / 2);
    done += half.size();
    if (!place_all(half)) return done;
  }
  return done + place_some(rows.subspan(done));
}

/// A row may refer to a later one, from which the search for another row's fault has parted it.
void Loader::retry_orphans() {
  for (std::size_t before = SIZE_MAX, pass = 0;; ++pass) {
    std::vector<std::size_t> orphans;
    for (const Rejection& rejection : rejections_) {
      if (rejection.error.type == foreign_key_violation) orphans.push_back(rejection.row);
    }
    if (orphans.empty() || orphans.size() >= before) return;
    before = orphans.size();
    std::erase_if(rejections_, [](const Rejection& each) { return each.error.type == foreign_key_violation; });
    std::ranges::sort(orphans);
    // Backwards, a whole chain of such rows is written in one pass.
    if (pass % 2 == 0) std::ranges::reverse(orphans);
    if (statements_.attempt(*lines_, orphans)) place_all(orphans);
  }
}

void Loader::reject(std::size_t row, const Failure& failure) {
  if (culprit_of(failure.refusal) != Culprit::row && !statements_.is_unreadable(*lines_, row, failure.refusal.sqlstate))
    stop_for(failure.refusal, connection_);
  rejections_.push_back({row, letter_of(failure.refusal, failure.column)});
}

/// A failed slice is sent again up to the named row, or else in halves, so its size follows the gap between refusals.
std::size_t Loader::slice_size() const {
  if (!gap_) return SIZE_MAX;
  const double gap = std::max(*gap_, static_cast<double>(clean_rows_));
  return 1 + static_cast<std::size_t>(rows_are_named_ ? gap * 1.5 : gap / 2);
}

void Loader::note_refusal() {
  const auto gap = static_cast<double>(std::exchange(clean_rows_, 0));
  gap_ = gap_.value_or(gap) * 0.875 + gap * 0.125;
}

}  // namespace bycatch::pgsink
