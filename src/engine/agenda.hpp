#pragma once

#include "engine/store.hpp"
#include "runner/circuits.hpp"

#include <array>

namespace bycatch {

/// Chooses where the next chunk comes from: the source or a lane of pending records, and during an outage, what to
/// probe with. Not thread-safe.
class Agenda {
 public:
  struct Choice {
    enum class Kind : std::uint8_t {
      wait,
      source,
      lane,
      drop_suspicions,  ///< No untried record is left, and none has come for a while.
    };
    Kind kind = Kind::wait;
    Lane lane = Lane::retry;
    std::size_t max_records = SIZE_MAX;
    std::size_t probes = 0;
    Duration wait = Duration::max();
  };
  struct Load {
    std::size_t records_in_flight = 0;
    bool is_settled = true;  ///< No job is under way, and all pending records are in the store.
  };

  explicit Agenda(bool has_source) : source_(has_source ? Source::Status::more : Source::Status::end) {}

  void note_source(Source::Status status, Time now);
  void note_due(Lane lane, std::optional<Time> due);

  Choice choose(Time now, const Circuits::View& circuits, const Load& load);
  bool source_has_more() const { return source_ == Source::Status::more; }
  bool source_has_ended() const { return source_ == Source::Status::end; }
  bool is_empty() const;

 private:
  Choice take_turn(Time now);
  Choice choose_probe(Time now, const std::vector<Circuits::Outage>& outages);
  std::optional<Lane> first_due(Time now, std::initializer_list<Lane> lanes) const;
  const std::optional<Time>& due_in(Lane lane) const;
  Choice wait_for_lanes(Time now) const;
  bool is_source_worth_reading(Time now) const;

  Source::Status source_;
  Time source_read_at_{};
  std::array<std::optional<Time>, 4> due_{};
  bool is_lanes_turn_ = true;
  std::size_t next_lane_ = 0;
  unsigned probes_ = 0;
};

}  // namespace bycatch
