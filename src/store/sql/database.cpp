#include "store/sql/database.hpp"

#include <thread>

namespace bycatch::sql {

// SQLite's waiters look every millisecond.
void Database::leave_gap() const { std::this_thread::sleep_until(last_turn_ + std::chrono::milliseconds(3)); }

}  // namespace bycatch::sql
