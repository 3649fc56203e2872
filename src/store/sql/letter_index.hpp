#pragma once

#include "store/letter_set.hpp"
#include "store/sql/database.hpp"

#include <bycatch/detail/failed.hpp>

#include <span>
#include <vector>

namespace bycatch::sql {

/// Those letters of one block that share a cause and a stream.
struct Slice {
  std::int64_t block = 0;
  std::int64_t cause_id = 0;
  std::int64_t stream_id = 0;
  Bits bits = 0;
};

inline constexpr std::int64_t minute_of(Time time) {
  return std::chrono::floor<std::chrono::minutes>(time).time_since_epoch().count();
}

/// The highest id that was ever given out.
std::int64_t last_letter_id(Database& database);
/// Appends the open letters among these.
void find_open(Database& database, std::int64_t block, Bits bits, std::vector<Slice>& found);
/// The letters of a block that a replay has taken on and not yet settled.
Bits replaying_in(Database& database, std::int64_t block);

/// Keeps, within one transaction, which letters are open and the counts that follow from that. A letter's own row
/// does not say, so resolving it does not rewrite its bytes.
class LetterIndex {
 public:
  explicit LetterIndex(Database& database) : database_(database) {}

  // These two take effect in `finish`, and so after any `take_out`.
  void add_new(std::int64_t id, std::int64_t cause_id, std::int64_t stream_id, const detail::Failed& failed);
  void add_again(std::int64_t id, std::int64_t cause_id, std::int64_t stream_id, const detail::Failed& failed);
  /// Both return those of the letters that were open.
  std::vector<Slice> take_out(std::int64_t block, Bits bits);
  std::vector<Slice> resolve(std::int64_t block, Bits bits, std::string_view resolution, Time now);
  void finish();

 private:
  struct CauseChange {
    std::int64_t open = 0;
    Time first_seen_at = Time::max();
    Time last_seen_at = Time::min();
  };

  Database& database_;
  std::vector<Slice> added_;
  std::map<std::int64_t, CauseChange> causes_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> arrivals_;  ///< By minute and cause.
};

}  // namespace bycatch::sql
