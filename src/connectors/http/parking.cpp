#include "connectors/http/parking.hpp"

#include <utility>

namespace bycatch::http {
namespace {

constexpr std::size_t max_places = 16'384;
constexpr std::size_t max_answer_bytes = 32UZ << 20;
/// A record may never come back: an earlier step can fail it on its way.
constexpr Duration longest_stay = std::chrono::minutes(1);

std::size_t bytes_of(const std::optional<Answer>& answer) {
  if (!answer) return 0;
  return *answer ? (*answer)->size() : answer->error().message.size();
}

}  // namespace

bool Parking::has_room() const { return places_.size() < max_places && answer_bytes_ < max_answer_bytes; }

bool Parking::park(const Call& call, Instant now) {
  if (!has_room()) {
    for (auto place = places_.begin(); place != places_.end();) {
      const bool is_stale =
          place->second.was_claimed || (place->second.answer && now - place->second.finished_at > longest_stay);
      place = is_stale ? vacate(place) : std::next(place);
    }
  }
  if (!has_room()) return false;
  for (const Call::Row& row : call.rows) places_.try_emplace(row.key);
  return true;
}

void Parking::note_finished(Call& call, Instant now) {
  for (Call::Row& row : call.rows) {
    if (const auto place = places_.find(row.key); place != places_.end()) vacate(place);
    if (!row.answer) continue;
    answer_bytes_ += bytes_of(row.answer);
    places_[row.key] = {std::move(row.answer), now};
  }
}

bool Parking::is_under_way(const std::string& key) const {
  const auto place = places_.find(key);
  return place != places_.end() && !place->second.answer;
}

std::optional<Answer> Parking::claim(const std::string& key) {
  const auto place = places_.find(key);
  if (place == places_.end() || !place->second.answer) return std::nullopt;
  std::optional<Answer> answer = place->second.answer;
  const bool is_outdated = std::exchange(place->second.was_claimed, true) &&
                           Instant::clock::now() - place->second.finished_at > 2 * longest_stay;
  if (is_outdated || !*answer) vacate(place);
  return is_outdated ? std::nullopt : answer;
}

Parking::Places::iterator Parking::vacate(Places::iterator place) {
  answer_bytes_ -= bytes_of(place->second.answer);
  return places_.erase(place);
}

}  // namespace bycatch::http
