#include "connectors/file/read_back.hpp"

#include "json/parser.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bycatch::file {
namespace {

/// Takes a file's lines in pieces of any length.
class RecordCounter {
 public:
  explicit RecordCounter(const Stretch& stretch) : is_csv_(stretch.is_csv), record_start_(stretch.start) {}

  void add(std::string_view piece) {
    for (std::size_t end = 0; (end = piece.find('\n')) != std::string_view::npos; piece.remove_prefix(end + 1)) {
      extend(piece.substr(0, end + 1));
      if (!is_in_quotes_) end_record();
    }
    extend(piece);
    arena_.reset();
  }

  std::int64_t records() const { return records_; }
  /// Where the first record starts that is broken or has no end.
  std::optional<std::uint64_t> first_damage() const {
    return first_damage_ || record_bytes_ == 0 ? first_damage_ : record_start_;
  }

 private:
  void extend(std::string_view part) {
    record_bytes_ += part.size();
    if (is_csv_) {
      is_in_quotes_ ^= std::ranges::count(part, '"') % 2 != 0;
    } else if (!first_damage_) {
      line_ += part;
    }
  }

  void end_record() {
    if (!is_csv_ && !first_damage_ && !parser_.parse(arena_.copy(line_), arena_)) first_damage_ = record_start_;
    line_.clear();
    record_start_ += std::exchange(record_bytes_, 0);
    ++records_;
  }

  bool is_csv_;
  bool is_in_quotes_ = false;
  std::uint64_t record_start_;
  std::uint64_t record_bytes_ = 0;
  std::int64_t records_ = 0;
  std::optional<std::uint64_t> first_damage_;
  std::string line_;
  json::Parser parser_{json::highest_max_depth};
  Arena arena_;
};

}  // namespace

std::int64_t read_back(File& file, const Stretch& stretch, Findings& findings) {
  constexpr std::uint64_t piece_bytes = 1 << 20;
  RecordCounter counter(stretch);
  for (std::uint64_t at = stretch.start; at < stretch.end; at += piece_bytes)
    counter.add(file.read_string(at, std::min(piece_bytes, stretch.end - at)));
  if (const auto damage = counter.first_damage()) {
    findings.push_back({.type = "output_damaged",
                        .message = fmt::format("{} has a line at byte {} that is not a whole {} record", stretch.path,
                                               *damage, stretch.is_csv ? "CSV" : "JSON")});
  }
  const bool counted_header = stretch.is_csv && stretch.has_header && stretch.start == 0 && counter.records() > 0;
  return counter.records() - (counted_header ? 1 : 0);
}

Finding missing_output(const std::string& path) {
  return {Finding::Weight::absence, "output_missing", path + " held committed records, and is gone"};
}

}  // namespace bycatch::file
