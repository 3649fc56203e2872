// SEEDS=FIRST-LAST plays that range in `Seeds`, and SEEDS=N plays one and prints each of its calls.

#include "simulation/scenario.hpp"

#include <gmock/gmock.h>
#include <malloc.h>
#include <sched.h>
#include <sqlite3.h>

namespace bycatch::simulation {
namespace {

using testing::IsEmpty;

/// Its pipeline has all four kinds of sink.
constexpr std::uint64_t rich_seed = 67;

class Simulation : public testing::Test {
 protected:
  /// These only save time: one thread runs at a time anyway, and each seed frees what the next needs.
  static void SetUpTestSuite() {
    cpu_set_t own_core{};
    CPU_SET(sched_getcpu(), &own_core);
    sched_setaffinity(0, sizeof own_core, &own_core);
    sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
  }

  /// Gives up at the first seed with a violation that starts so.
  static bool is_noticed(Sabotage sabotage, std::string_view as) {
    for (std::uint64_t seed = 0; seed < 300; ++seed) {
      for (const std::string& violation : play({seed, sabotage}).violations) {
        if (violation.starts_with(as)) return true;
      }
    }
    return false;
  }
};

TEST_F(Simulation, Seeds) {
  const char* const given = std::getenv("SEEDS");
  const std::string range = given != nullptr ? given : "0-299";
  const std::uint64_t first = std::stoull(range);
  const std::uint64_t last = std::stoull(range.substr(range.find('-') + 1));
  std::map<std::string, std::int64_t> events;
  for (std::uint64_t seed = first; seed <= last; ++seed) {
    const Story story = play({.seed = seed, .traces = first == last});
    EXPECT_THAT(story.violations, IsEmpty()) << "SEEDS=" << seed;
    for (const auto& [event, count] : story.events) events[event] += count;
  }
  std::cout << last - first + 1 << " seeds: " << testing::PrintToString(events) << '\n';
  if (given != nullptr) return;
  for (const char* event :
       {"kills", "power cuts", "I/O errors", "full disks", "commits with no reply", "outages",
        "runs that left pending records", "updates", "pauses", "replays", "discards", "discards with no run"}) {
    EXPECT_GT(events[event], 0) << "no seed had " << event;
  }
}

TEST_F(Simulation, ASeedAlwaysGivesTheSameHistory) {
  std::map<std::uint64_t, std::uint64_t> seed_by_history;
  for (std::uint64_t seed = 0; seed < 30; ++seed) seed_by_history[play({seed}).history] = seed;
  EXPECT_EQ(seed_by_history.size(), 30);
  for (const auto& [history, seed] : seed_by_history) EXPECT_EQ(play({seed}).history, history) << seed;
}

TEST_F(Simulation, KilledAtEveryCallAndAgainInRecovery) {
  for (const bool power_fails : {false, true}) {
    std::int64_t call = 0;
    for (;; ++call) {
      const Mishaps first{.kill_at = call, .power_fails = power_fails};
      const Mishaps second{.kill_at = call * 7 % 90, .power_fails = call % 3 != 0};
      Story story = play({.seed = rich_seed, .lives = {{first, second}}});
      ASSERT_THAT(story.violations, IsEmpty()) << (power_fails ? "power cut" : "killed") << " at call " << call;
      if (story.events["kills"] < 2) break;
    }
    EXPECT_GT(call, 300);
  }
}

TEST_F(Simulation, WhatAFailedSyncLeftReadableIsNotTrusted) {
  for (std::int64_t call = 0; call < 60; ++call) {
    const Mishaps first{.kill_at = call + 1, .error_at = call, .aims = true};
    const Mishaps second{.kill_at = 10 + call % 20, .aims = true, .power_fails = true};
    EXPECT_THAT(play({.seed = rich_seed, .lives = {{first, second}}}).violations, IsEmpty()) << "at call " << call;
  }
}

TEST_F(Simulation, ACommandDoesNotBuildOnAFailedSync) {
  std::int64_t discards = 0;
  for (std::int64_t call = 0; call < 60; ++call) {
    Story story = play({.seed = rich_seed,
                        .lives = {{{.kill_at = call + 1, .error_at = call, .aims = true, .ends_in_a_command = true}}}});
    EXPECT_THAT(story.violations, IsEmpty()) << "at call " << call;
    discards += story.events["discards with no run"];
  }
  EXPECT_GT(discards, 10);
}

TEST_F(Simulation, NoticesWhenTheOutputIsNotSynced) { EXPECT_TRUE(is_noticed(Sabotage::output_syncs, "lost: part")); }
TEST_F(Simulation, NoticesWhenTheStoreIsNotSynced) { EXPECT_TRUE(is_noticed(Sabotage::store_syncs, "lost")); }
TEST_F(Simulation, NoticesWhenAFolderIsNotSynced) { EXPECT_TRUE(is_noticed(Sabotage::directory_syncs, "lost")); }
TEST_F(Simulation, NoticesAnEarlyAcknowledgement) {
  EXPECT_TRUE(is_noticed(Sabotage::early_acknowledgement, "lost: record"));
}

}  // namespace
}  // namespace bycatch::simulation
