#pragma once

#include "store/sql/letter_index.hpp"

#include <bycatch/ledger.hpp>

namespace bycatch::sql {

Ledger total_ledger(Database& database, std::string_view partitions = "partitions");
void add_to_ledger(Database& database, const std::string& partition, const Ledger& gain);
/// Moves these letters from one count to another, each in its own partition.
void move_in_ledger(Database& database, std::span<const Slice> letters, std::int64_t Ledger::* from,
                    std::int64_t Ledger::* to);

}  // namespace bycatch::sql
