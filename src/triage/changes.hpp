#pragma once

// Changing dead letters. A letter that is being replayed is passed over.

#include "store/sql/letter_changes.hpp"
#include "triage/desk.hpp"

namespace bycatch::triage {

/// Gives one open letter other bytes for its next replay, and keeps the original. Returns whether they differ from
/// those that it had. Throws a usage error if it cannot.
bool edit(Desk& desk, std::int64_t id, std::string bytes);
/// The bytes that a replay would run. They are not masked, so this throws if the desk would mask any of them.
std::string bytes_to_edit(Desk& desk, std::int64_t id);

/// Rules in CEL, which all see the letter as it was. They apply in the order of these members.
struct Rewrite {
  std::string record{};  ///< Gives the new record: a string is its exact text.
  std::vector<std::pair<std::string, std::string>> fields{};
  std::vector<std::string> removals{};
};

struct Edited {
  std::int64_t edited = 0;
  std::int64_t unchanged = 0;
  /// Letters on which a rule failed, by the error without its values. They stay as they were.
  std::map<std::string, std::int64_t> errors;
};
/// With `preview`, it stores nothing, and passes each letter as it would be, masked.
Edited edit_all(Desk& desk, const Filter& filter, const Rewrite& rewrite,
                const std::function<void(const Letter&)>& preview = {});
/// Takes back edits, and returns how many.
std::int64_t undo_edits(Desk& desk, const Filter& filter);

std::int64_t discard(Desk& desk, const Filter& filter);

using sql::Purged;
/// Deletes letters that were resolved at least this long ago. The ledger stays as it is.
Purged purge(
    Desk& desk, const Filter& filter, Duration age, const std::function<bool()>& may_go_on = [] { return true; });

}  // namespace bycatch::triage
