#pragma once

// How far each target of `dead_letters.forward` has come.

#include "engine/store.hpp"
#include "store/letter_set.hpp"
#include "store/sql/database.hpp"

namespace bycatch::sql {

struct ForwardState {
  /// Its checkpoints and sink states are whole, not changes, and `retried` lists the copies that are still owed.
  Epoch committed;
  std::optional<Epoch> prepared;
  /// Up to these ids no copy is owed, so a purge may delete them.
  std::int64_t letters_done = 0;
  std::int64_t resolutions_done = 0;
  std::string as_stored{};
};
ForwardState load_forward(Database& database, const std::string& name);
/// A setback if it was saved by another since it was loaded, as can happen while the lead passes between copies.
void save_forward(Database& database, const std::string& name, ForwardState& state);

std::string store_id(Database& database);

/// Some letters that were resolved together. Ids rise in the order of time.
struct Resolution {
  std::int64_t id = 0;
  std::int64_t block = 0;
  Bits bits = 0;
};
std::int64_t last_resolution_id(Database& database);
std::optional<Resolution> resolution_after(Database& database, std::int64_t id);

/// Those of the letters that had this category when they were stored, whatever a replay has made of it since.
Bits first_stored_as(Database& database, std::int64_t block, Bits bits, const std::string& category);

}  // namespace bycatch::sql
