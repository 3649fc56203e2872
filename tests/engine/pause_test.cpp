// A pause is ordered on one thread, heard by the engine on another, and shown by a third.

#include "engine/governor.hpp"
#include "engine/memory_store.hpp"

#include <gtest/gtest.h>

namespace bycatch::test {
namespace {

using Activity = Vitals::Activity;

class Pauses : public testing::Test {
 protected:
  Vitals settled_vitals() {
    Vitals vitals;
    governor_->describe(vitals, /*is_settled=*/true);
    return vitals;
  }

  Pipeline pipeline_;
  Clock clock_;
  MemoryStore store_{[](detail::Failed&&) {}};
  Context context_;
  Controls controls_;
  Surroundings around_{.store = store_, .clock = clock_, .context = context_, .controls = &controls_};
  Crew crew_{{pipeline_.chain, clock_, false}};
  std::optional<Governor> governor_{std::in_place, pipeline_, around_, crew_};
};

TEST_F(Pauses, OneThatWasTakenBackIsNotShown) {
  controls_.pause({"first"});
  governor_->review();
  const Vitals paused = settled_vitals();
  controls_.publish(paused);
  EXPECT_EQ(controls_.vitals().activity, Activity::paused);

  controls_.resume();
  EXPECT_EQ(controls_.vitals().activity, Activity::running);
  // The engine took these before the order, and publishes them after it.
  controls_.publish(paused);
  EXPECT_EQ(controls_.vitals().activity, Activity::running);
  EXPECT_EQ(controls_.vitals().reason, "");

  controls_.pause({"second"});
  governor_->review();
  controls_.publish(settled_vitals());
  EXPECT_EQ(controls_.vitals().activity, Activity::paused);
  EXPECT_EQ(controls_.vitals().reason, "second");
}

TEST_F(Pauses, ResumingDoesNotHideAnOutage) {
  controls_.pause({"by the operator"});
  controls_.resume();
  controls_.publish({.activity = Activity::paused, .reason = "the store is down"});
  EXPECT_EQ(controls_.vitals().activity, Activity::paused);
}

TEST_F(Pauses, ResumingBetweenTwoEnginesClearsTheWindow) {
  governor_->note_verdicts({.read = 5000, .dead = 5000});
  controls_.pause({"too many are dead", /*is_for_error_rate=*/true});
  governor_->review();
  around_.so_far = settled_vitals().report;
  ASSERT_EQ(around_.so_far->recent_dead, 5000);

  controls_.resume();
  governor_.emplace(pipeline_, around_, crew_);
  governor_->review();
  EXPECT_EQ(settled_vitals().report.recent_dead, 0);
}

}  // namespace
}  // namespace bycatch::test
