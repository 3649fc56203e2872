#pragma once

#include <cstdint>
#include <string_view>

namespace bycatch {

/// How a run stands, or how it ended.
enum class RunState : std::uint8_t { running, finished, drained, cancelled, paused, failed };
std::string_view name_of(RunState state);

/// Where every record went. It balances at every commit.
struct Ledger {
  std::int64_t read = 0;
  std::int64_t split = 0;  ///< Children minus their parents.
  std::int64_t written = 0;
  std::int64_t filtered = 0;
  std::int64_t pending = 0;  ///< Waiting for a retry or a replay.
  std::int64_t dead = 0;
  std::int64_t discarded = 0;

  bool balances() const { return read + split == written + filtered + pending + dead + discarded; }
  bool operator==(const Ledger&) const = default;

  /// Calls `visit(name, pointer to member)` for each count.
  template <class Visit>
  static void for_each_count(Visit visit) {
    visit("read", &Ledger::read);
    visit("split", &Ledger::split);
    visit("written", &Ledger::written);
    visit("filtered", &Ledger::filtered);
    visit("pending", &Ledger::pending);
    visit("dead", &Ledger::dead);
    visit("discarded", &Ledger::discarded);
  }

  Ledger& operator+=(const Ledger& other) {
    for_each_count([&](const char*, auto count) { this->*count += other.*count; });
    return *this;
  }
};

}  // namespace bycatch
