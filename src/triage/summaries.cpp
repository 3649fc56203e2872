#include "triage/summaries.hpp"

#include "core/calendar.hpp"
#include "store/sql/letter_counts.hpp"

#include <algorithm>
#include <numeric>

namespace bycatch::triage {
namespace {

/// Only those that fall within the spans.
std::vector<sql::Arrival> arrivals_until(Desk& desk, Time now, std::chrono::minutes span, std::size_t spans) {
  const auto count = static_cast<std::int64_t>(spans);
  auto found = sql::arrivals(desk.database(), now + std::chrono::minutes(1) - span * count, span);
  std::erase_if(found, [&](const sql::Arrival& arrival) { return arrival.span >= count; });
  return found;
}

/// The lowest id of the group among the letters, or among all open ones if that is null.
std::optional<Letter> example_of(Desk& desk, const Selection& group, const LetterSet* letters) {
  std::int64_t id = 0;
  const std::int64_t before = letters != nullptr ? letters->begin()->first * block_size - 1 : 0;
  sql::scan_letters(desk.database(), {.selection = group, .after_id = std::max<std::int64_t>(before, 0)},
                    [&](std::int64_t block, Bits bits) {
                      if (letters != nullptr) bits &= bits_in(*letters, block);
                      if (bits != 0) id = first_id(block, bits);
                      return id == 0;
                    });
  return desk.find(id);
}

std::vector<Group> gather(Desk& desk, const sql::CauseCounts& counts, Selection selection, const LetterSet* letters) {
  std::map<std::string, Group> by_name;
  std::map<std::int64_t, Group*> by_cause;
  std::int64_t total = 0;
  for (const auto& [cause, count] : counts) {
    const sql::CauseHistory history = sql::history_of(desk.database(), cause);
    Group& group = by_name[history.cause->group];
    group.count += count;
    group.first_seen_at = std::min(group.first_seen_at, history.first_seen_at);
    group.last_seen_at = std::max(group.last_seen_at, history.last_seen_at);
    group.trend.resize(trend_spans);
    group.example.failed.cause = history.cause;
    by_cause[cause] = &group;
    total += count;
  }
  for (const sql::Arrival& arrival : arrivals_until(desk, Clock().now(), trend_span, trend_spans)) {
    if (by_cause.contains(arrival.cause_id)) by_cause[arrival.cause_id]->trend[arrival.span] += arrival.letters;
  }

  std::vector<Group> sorted;
  for (auto& [name, group] : by_name) sorted.push_back(std::move(group));
  std::ranges::stable_sort(sorted, std::greater(), &Group::count);
  sorted.resize(std::min(std::ssize(sorted), std::exchange(selection.limit, {}).value_or(INT64_MAX)));
  std::vector<Group> found;
  for (Group& group : sorted) {
    selection.group = group.example.failed.cause->group;
    // With no example, all its letters were resolved just now.
    std::optional<Letter> example = example_of(desk, selection, letters);
    if (!example) continue;
    group.example = std::move(*example);
    group.share = static_cast<double>(group.count) / static_cast<double>(total);
    found.push_back(std::move(group));
  }
  return found;
}

}  // namespace

std::vector<Group> groups(Desk& desk, const Filter& filter) {
  const Selection& given = filter.selection;
  const Selection by_cause{
      .step = given.step, .category = given.category, .with_resolved = given.with_resolved, .limit = given.limit};
  if (!given.ids.empty() || given.since || given.with_resolved || !filter.where.empty() || filter.after_id != 0) {
    Filter unlimited = filter;
    unlimited.selection.limit.reset();
    const LetterSet letters = desk.select(unlimited, Desk::Letters::as_selected);
    return gather(desk, sql::count_by_cause(desk.database(), letters), by_cause, &letters);
  }
  sql::CauseCounts counts = sql::open_by_cause(desk.database());
  const std::vector<std::int64_t> wanted = sql::causes_of(desk.database(), given);
  std::erase_if(counts, [&](const auto& count) { return !std::ranges::binary_search(wanted, count.first); });
  return gather(desk, counts, by_cause, nullptr);
}

std::vector<Group> groups_of(Desk& desk, const LetterSet& letters) {
  return gather(desk, sql::count_by_cause(desk.database(), letters), {.with_resolved = true}, &letters);
}

std::string_view direction_of(const Group& group, Time now) {
  constexpr std::ptrdiff_t third = trend_spans / 3;
  const auto end = group.trend.end();
  const std::int64_t recent = std::reduce(end - third, end);
  const std::int64_t before = std::reduce(end - 2 * third, end - third);
  if (recent == 0) return "quiet";
  if (now - group.first_seen_at < trend_span * third) return "new";
  if (recent > before + before / 2) return "rising";
  return before > recent + recent / 2 ? "falling" : "steady";
}

std::vector<DayCount> stats(Desk& desk, const Filter& filter) {
  std::map<std::chrono::sys_days, std::map<std::string, std::int64_t>, std::greater<>> days;
  desk.for_each_exact(filter, Desk::Letters::as_selected, [&](const Letter& letter) {
    ++days[std::chrono::floor<std::chrono::days>(letter.failed.failed_at)][letter.failed.cause->type];
    return true;
  });
  std::vector<DayCount> rows;
  for (const auto& [day, types] : days) {
    const auto first = std::ssize(rows);
    double total = 0;
    for (const auto& [type, count] : types) total += static_cast<double>(count);
    const std::string date = format_utc(Time(day)).substr(0, 10);
    for (const auto& [type, count] : types) rows.push_back({date, type, count, static_cast<double>(count) / total});
    std::ranges::stable_sort(rows.begin() + first, rows.end(), std::greater(), &DayCount::count);
  }
  return rows;
}

}  // namespace bycatch::triage
