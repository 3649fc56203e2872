#pragma once

// Dead letters in the aggregate.

#include "triage/desk.hpp"

namespace bycatch::triage {

inline constexpr std::size_t trend_spans = 12;
inline constexpr std::chrono::minutes trend_span{5};

struct Group {
  std::int64_t count = 0;
  double share = 0;  ///< Of all the letters that were selected, from 0 to 1.
  // These three tell of every letter that the group ever had.
  Time first_seen_at = Time::max();
  Time last_seen_at = Time::min();
  std::vector<std::int64_t> trend{};  ///< New letters in each of the last `trend_spans`, oldest first.
  /// The oldest letter, masked. Its cause names the group.
  Letter example{};
};

/// Largest first. The selection's limit counts groups. With no ids, `since`, `where` or resolved letters in the filter,
/// the cost does not grow with the count of letters.
std::vector<Group> groups(Desk& desk, const Filter& filter);
std::vector<Group> groups_of(Desk& desk, const LetterSet& letters);
/// `new`, `rising`, `steady`, `falling` or `quiet`: the last third of the trend against the third before it.
std::string_view direction_of(const Group& group, Time now);

struct DayCount {
  std::string day;  ///< Of `failed_at`, in UTC.
  std::string error_type;
  std::int64_t count = 0;
  double share_of_day = 0;
};
/// The latest day first, and the commonest type first within it.
std::vector<DayCount> stats(Desk& desk, const Filter& filter);

}  // namespace bycatch::triage
