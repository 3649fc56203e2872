#include "engine/agenda.hpp"

#include <gtest/gtest.h>

namespace bycatch {
namespace {

TEST(Agenda, AnOutageThatNoRecordReachesDoesNotKeepASuspicionAlive) {
  Agenda agenda(/*has_source=*/false);
  agenda.note_due(Lane::retry, Time());
  Circuits::View view{.outages = {{.stage = "step"}, {.stage = "sink", .is_certain = true}}};
  EXPECT_EQ(agenda.choose(Time(), view, {}).kind, Agenda::Choice::Kind::lane);
  view.outages.front().may_be_dropped = true;
  EXPECT_EQ(agenda.choose(Time(), view, {}).kind, Agenda::Choice::Kind::drop_suspicions);
}

}  // namespace
}  // namespace bycatch
