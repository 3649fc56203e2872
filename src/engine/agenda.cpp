#include "engine/agenda.hpp"

#include "core/hash.hpp"

#include <algorithm>
#include <utility>

namespace bycatch {
namespace {

using namespace std::chrono_literals;
using Kind = Agenda::Choice::Kind;

/// An idle source blocks in `read`, so it is asked only this often while there is other work.
constexpr Duration idle_source_gap = 100ms;

}  // namespace

void Agenda::note_source(Source::Status status, Time now) {
  source_ = status;
  source_read_at_ = now;
}

void Agenda::note_due(Lane lane, std::optional<Time> due) { due_.at(std::to_underlying(lane)) = due; }
const std::optional<Time>& Agenda::due_in(Lane lane) const { return due_.at(std::to_underlying(lane)); }

bool Agenda::is_empty() const {
  return source_has_ended() && std::ranges::none_of(due_, &std::optional<Time>::has_value);
}

bool Agenda::is_source_worth_reading(Time now) const {
  return source_has_more() || (!source_has_ended() && now - source_read_at_ >= idle_source_gap);
}

Agenda::Choice Agenda::choose(Time now, const Circuits::View& circuits, const Load& load) {
  if (!circuits.outages.empty()) return load.is_settled ? choose_probe(now, circuits.outages) : Choice();
  probes_ = 0;
  if (load.records_in_flight >= circuits.budget) return {};
  Choice choice = take_turn(now);
  choice.max_records = circuits.budget - load.records_in_flight;
  return choice;
}

/// New records and pending ones take turns, and so do the lanes, so that none starves.
Agenda::Choice Agenda::take_turn(Time now) {
  // A key's line must shrink faster than the source adds to it.
  const bool prefers_lanes =
      std::exchange(is_lanes_turn_, true) || first_due(now, {Lane::ordered}) || !is_source_worth_reading(now);
  for (std::size_t tried = 0; prefers_lanes && tried < due_.size(); ++tried) {
    const auto lane = static_cast<Lane>(next_lane_++ % due_.size());
    if (!first_due(now, {lane})) continue;
    is_lanes_turn_ = false;
    return {Kind::lane, lane};
  }
  return source_has_ended() ? wait_for_lanes(now) : Choice{Kind::source};
}

/// Most probes are untried records, since one that has failed may be at fault itself. Every fourth is a tried one, for
/// a service that fails each record once.
Agenda::Choice Agenda::choose_probe(Time now, const std::vector<Circuits::Outage>& outages) {
  const bool is_certain = std::ranges::any_of(outages, &Circuits::Outage::is_certain);
  const bool has_untried = source_has_more() || due_in(Lane::untried) || due_in(Lane::replay);
  // Any, since the records that are left may never reach the stage of another outage to end it.
  if (!has_untried && std::ranges::any_of(outages, &Circuits::Outage::may_be_dropped)) return {Kind::drop_suspicions};
  const Duration until_probe = std::ranges::max(outages, {}, &Circuits::Outage::until_probe).until_probe;
  if (until_probe > 0s) return {.wait = until_probe};

  const std::optional<Lane> untried = first_due(now, {Lane::untried, Lane::replay});
  const std::optional<Lane> tried = first_due(now, {Lane::retry, Lane::ordered});
  const unsigned turn = probes_ % 4;
  const bool may_read = is_source_worth_reading(now);
  const bool takes_tried = tried && (turn == 0 || (!untried && (is_certain || !source_has_more())));
  const std::optional<Lane> lane = takes_tried ? tried : untried;
  const bool reads = may_read && (turn % 2 == 1 || (!lane && (!is_certain || !due_in(Lane::untried))));
  if (!reads && !lane) return wait_for_lanes(now);
  ++probes_;
  Choice choice{reads ? Kind::source : Kind::lane, lane.value_or(Lane::retry), 1, 1};
  if (is_certain || (takes_tried && !reads)) return choice;

  // Bad records often come in a block. Longer and longer chunks, of which only the last records are sent, get past it.
  // The source is held to short ones, since all that is read must be stored.
  const int failed_probes = outages.front().failed_probes;
  choice.probes = 1 + failed_probes / 8;
  choice.max_records = std::max(choice.probes, 1UZ << std::min(2 * failed_probes, reads ? 8 : 12));
  // Chunks of one length could come round to the same few places of a lane for ever.
  if (!reads) choice.max_records -= hash_of({}, probes_) % (choice.max_records - choice.probes + 1) / 2;
  return choice;
}

std::optional<Lane> Agenda::first_due(Time now, std::initializer_list<Lane> lanes) const {
  const auto* const found =
      std::ranges::find_if(lanes, [&](Lane lane) { return due_in(lane).value_or(Time::max()) <= now; });
  return found != lanes.end() ? std::optional(*found) : std::nullopt;
}

Agenda::Choice Agenda::wait_for_lanes(Time now) const {
  Choice choice;
  for (const std::optional<Time>& due : due_) {
    if (due && *due > now) choice.wait = std::min(choice.wait, *due - now);
  }
  return choice;
}

}  // namespace bycatch
