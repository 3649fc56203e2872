// The alert rules, over hours that take no time.

#include "observe/incidents.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

namespace bycatch::observe {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

/// A run that is looked at once a second.
struct Watched {
  explicit Watched(const Rules& rules = {}, const std::vector<Sample>& history = {})
      : lookout(rules, {}, history, true) {
    reading.open_groups = {group("g", Category::validation)};
  }
  static Report::Group group(const std::string& name, Category category) {
    return {std::make_shared<detail::Cause>(detail::Cause{.category = category, .group = name}), 1};
  }

  /// Gives the notices of that time, as `SEVERITY KEY` or `resolved KEY`.
  std::vector<std::string> pass(Duration time, int records = 0, int dead = 0, int system_errors = 0) {
    Report& report = reading.vitals.report;
    for (const Time end = reading.at + time; reading.at < end;) {
      reading.at += 1s;
      report.judged_records += records;
      report.judged_dead += dead;
      report.system_errors += system_errors;
      update_incidents(book, lookout.look(reading, book), {{"all"}}, reading.at, 2s);
    }
    std::vector<std::string> notices;
    for (const Notice& notice : std::exchange(book.outbox, {})) {
      notices.push_back(std::string(notice.is_resolution ? "resolved" : name_of(notice.alert.severity)) + " " +
                        notice.alert.key);
      details = notice.alert.details;
    }
    return notices;
  }

  Lookout lookout;
  Reading reading;
  AlertBook book;
  std::string details;
};

TEST(AlertRules, OverAHundredDeadLettersInFiveMinutes) {
  Watched run({.error_spike = {.is_on = false}});
  EXPECT_THAT(run.pass(100s, 1000, 1), ElementsAre());
  EXPECT_THAT(run.pass(1h, 1000, 1), ElementsAre("warning dead_letters"));
  EXPECT_THAT(run.pass(190s, 1000), ElementsAre());
  EXPECT_THAT(run.pass(20s, 1000), ElementsAre("resolved dead_letters"));
}

TEST(AlertRules, ARateFarAboveItsBaseline) {
  const Rules rules{.dead_letters = {.is_on = false}};
  Watched run(rules);
  EXPECT_THAT(run.pass(1h, 1000, 1), ElementsAre());
  EXPECT_THAT(run.pass(5min, 1000, 4), ElementsAre());
  EXPECT_THAT(run.pass(1min, 1000, 20), ElementsAre("warning dead_letters"));
  EXPECT_THAT(run.details, HasSubstr("usually 0.1"));

  EXPECT_THAT(Watched(rules).pass(1h, 1000, 20), ElementsAre());
  EXPECT_THAT(Watched(rules, {{{}, 100'000, 100}}).pass(5s, 1000, 20), ElementsAre("warning dead_letters"));
}

TEST(AlertRules, TiersMakeOneAlertThatOnlyEscalates) {
  Watched run;
  Report& report = run.reading.vitals.report;
  report.recent_records = 1000;
  std::vector<std::string> notices;
  for (const int dead : {20, 21, 51, 21, 51}) {
    report.recent_dead = dead;
    for (const std::string& notice : run.pass(10s)) notices.push_back(notice);
  }
  EXPECT_THAT(notices, ElementsAre("warning dead_letters", "error dead_letters"));
}

TEST(AlertRules, ABacklogMustLast) {
  Watched run;
  std::int64_t& pending = run.reading.vitals.report.ledger.pending;
  for (const int count : {10'001, 10'000, 10'001}) {
    pending = count;
    EXPECT_THAT(run.pass(9min), ElementsAre());
  }
  EXPECT_THAT(run.pass(2min), ElementsAre("warning backlog"));
  pending = 0;
  EXPECT_THAT(run.pass(1s), ElementsAre("resolved backlog"));
}

TEST(AlertRules, SystemErrorsAndOutages) {
  Watched run;
  EXPECT_THAT(run.pass(5s, 1, 0, 1), ElementsAre());
  EXPECT_THAT(run.pass(5s, 1, 0, 1), ElementsAre("warning system"));
  run.reading.vitals.outages = {{.stage = "api", .lasted = 1min}};
  EXPECT_THAT(run.pass(10min), ElementsAre("error system"));
  run.reading.vitals.outages.clear();
  EXPECT_THAT(run.pass(1s), ElementsAre("resolved system"));
}

TEST(AlertRules, PoisonGroupsAlertOnceEachUpToTen) {
  Watched run;
  for (int count = 0; count < 500; ++count)
    run.reading.open_groups->push_back(Watched::group(std::to_string(count), Category::poison));
  EXPECT_EQ(run.pass(1min).size(), 11);
  run.reading.open_groups->erase(run.reading.open_groups->begin() + 2, run.reading.open_groups->end());
  EXPECT_EQ(run.pass(1min).size(), 10);
}

RC_GTEST_PROP(AlertRules, EachAlertIsResolvedOnceAndNoneIsRepeated, ()) {
  Watched run;
  std::map<std::string, std::string> open;
  const auto follow = [&](const std::vector<std::string>& notices) {
    for (const std::string& notice : notices) {
      const std::string key = notice.substr(notice.find(' '));
      notice.starts_with("resolved") ? RC_ASSERT(open.erase(key) == 1U)
                                     : RC_ASSERT(std::exchange(open[key], notice) != notice);
    }
  };
  for (int phase = 0; phase < 8; ++phase)
    follow(run.pass(1s * *rc::gen::inRange(1, 200), 100, *rc::gen::inRange(0, 3), *rc::gen::inRange(0, 2)));
  follow(run.pass(6min, 100));
  RC_ASSERT(open.empty());
}

TEST(AlertRules, EachPauseIsTold) {
  Watched run;
  Vitals& vitals = run.reading.vitals;
  const auto pause = [&] {
    vitals.activity = Vitals::Activity::paused;
    vitals.reason = "12.0% of the last 100 records are dead letters, over the pause threshold of 10%";
    vitals.pause = {vitals.reason, /*is_for_error_rate=*/true};
    vitals.report.judged_records += 100;
    return run.pass(1h);
  };
  EXPECT_THAT(pause(), ElementsAre("critical dead_letters"));
  // It was resumed, and paused again, between two readings.
  EXPECT_THAT(pause(), ElementsAre("critical dead_letters"));
  EXPECT_THAT(run.details, HasSubstr(vitals.reason));

  // An update starts a lookout that has no proof of a recovery yet.
  run.lookout = Lookout({}, run.reading, {}, true);
  vitals.activity = Vitals::Activity::running;
  vitals.pause.reset();
  vitals.reason.clear();
  EXPECT_THAT(run.pass(10s), ElementsAre("error dead_letters"));
  EXPECT_THAT(run.book.incidents.at("dead_letters").alert.details, testing::Not(HasSubstr("paused")));
  EXPECT_THAT(pause(), ElementsAre("critical dead_letters"));
}

}  // namespace
}  // namespace bycatch::observe
