#pragma once

#include "connectors/http/call.hpp"
#include "connectors/http/multiplexer.hpp"

#include <unordered_map>

namespace bycatch::http {

/// Calls that go on while their records are deferred, and their answers until the records come back. Not thread-safe.
class Parking {
 public:
  /// Returns false if there is no room.
  bool park(const Call& call, Instant now);
  void note_finished(Call& call, Instant now);

  bool is_empty() const { return places_.empty(); }
  bool is_under_way(const std::string& key) const;
  /// Gives a finished call's answer. A success stays for a while, since a slow call of a later step sends the record
  /// round again.
  std::optional<Answer> claim(const std::string& key);

 private:
  struct Place {
    std::optional<Answer> answer{};  ///< Empty while the call is under way.
    Instant finished_at{};
    bool was_claimed = false;
  };
  using Places = std::unordered_map<std::string, Place>;

  Places::iterator vacate(Places::iterator place);
  bool has_room() const;

  Places places_;
  std::size_t answer_bytes_ = 0;
};

}  // namespace bycatch::http
