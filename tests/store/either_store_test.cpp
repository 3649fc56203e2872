#include "store/sql/forward_rows.hpp"
#include "store/sql/letter_changes.hpp"
#include "store/sql/letter_index.hpp"
#include "store/sql/run_settings.hpp"
#include "store/stores.hpp"

namespace bycatch::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

class EitherStore : public StoreTest, public testing::WithParamInterface<std::string> {
 protected:
  EitherStore() {
    if (GetParam() == "postgres") url = PostgresServer::emptied().url();
    store = open();
    store->claim(nullptr);
  }

  std::unique_ptr<sql::SqlStore> store;
};
INSTANTIATE_TEST_SUITE_P(Stores, EitherStore, testing::Values("sqlite", "postgres"),
                         [](const auto& each) { return each.param; });

TEST_P(EitherStore, KeepsAnyBytesAnywhere) {
  for (const std::string& odd : {"a\0b\\x41\xFF"s, "\xEF\xBF\xBF\\x41"s, ""s, "\\x41 '?1 é"s}) {
    detail::Failed failed = failure(odd, odd);
    failed.message = odd;
    failed.stream = std::make_shared<Stream>(Stream{odd, odd, odd + std::string(10'000, 'c')});
    failed.cause = std::make_shared<detail::Cause>(detail::Cause{odd, Category::poison, odd, odd, odd, odd, odd});
    failed.edit_rare().envelope = std::make_shared<Envelope>(Envelope{odd, {}});
    Epoch epoch = epoch_of({failed});
    epoch.sink_states[odd] = odd;
    store->commit(epoch);

    const detail::Failed found = letters().back();
    EXPECT_THAT(
        (std::array{found.raw, found.message, found.cause->trace, found.cause->step, *found.rare().envelope->key,
                    store->load().checkpoints.at(odd), store->load().sink_states.at(odd)}),
        testing::Each(odd));
    EXPECT_EQ(*found.stream, *failed.stream);
  }
}

TEST_P(EitherStore, APreparedEpochIsUnseenUntilItIsConfirmed) {
  store->prepare(epoch_of({failure("0", "dropped")}));
  store->abandon_prepared();
  store->prepare(epoch_of({failure("0", "dead"), retry("0", "waits")}));
  EXPECT_EQ(ledger(), Ledger());

  store = open();
  store->claim(nullptr);
  commit(*store, store->prepared().value());
  EXPECT_FALSE(store->prepared());
  EXPECT_THAT(bytes_of(letters()), ElementsAre("dead"));
  EXPECT_THAT(bytes_of(take_all(*store, Lane::retry)), ElementsAre("waits"));
}

TEST_P(EitherStore, GivesEachPendingRecordOnceAndInOrder) {
  std::vector<detail::Failed> failures;
  for (int id = 0; id < 3000; ++id) failures.push_back(failure("0", std::to_string(id), Time(Duration(1 + id / 700))));
  for (int id = 0; id < 100; ++id) {
    detail::Failed::Rare& rare = failures.emplace_back(retry("0", std::to_string(id))).edit_rare();
    rare.order_key = 7;
    rare.turn = id;
  }
  commit(*store, epoch_of(failures));
  const std::vector<detail::Failed> taken = take_all(*store, Lane::retry);
  EXPECT_EQ(bytes_of(taken), bytes_of({failures.begin(), failures.begin() + 3000}));
  Chunk line;
  store->take_ordered(7, line);
  ASSERT_EQ(line.records().size(), 100);
  EXPECT_EQ(line.records().back().bytes, "99");

  Epoch done{.ledgers = {{"0", {.written = 2999, .pending = -2999}}}};
  for (const detail::Failed& each : std::span(taken).subspan(1)) done.retried.push_back({each.rare().pending_id});
  store->commit(done);
  EXPECT_THAT(bytes_of(take_all(*store, Lane::retry)), ElementsAre("0"));
}

TEST_P(EitherStore, LettersHaveIdsInARowAcrossAFailedCommitAndAPurge) {
  commit(*store, epoch_of(std::vector(10'000, failure("0", "x"))));
  Epoch unbalanced = epoch_of(std::vector(100, failure("0", "lost")));
  ++unbalanced.ledgers["0"].read;
  EXPECT_NE(error_type_of([&] { store->commit(unbalanced); }), "");

  const auto database = folder().connect();
  LetterSet last;
  insert(last, 10'000);
  sql::discard_letters(*database, last, Time());
  EXPECT_EQ(sql::purge_letters(*database, last, clock.now(), [] { return true; }).deleted, 1);
  EXPECT_EQ(sql::last_resolution_id(*database), 1);
  commit(*store, epoch_of({failure("0", "next")}));
  EXPECT_EQ(database->integer("SELECT id FROM dead_letter_queue WHERE raw_message = 'next'"), 10'001);
  EXPECT_EQ(letters().size(), 10'000);
}

TEST_P(EitherStore, OfTwoForwardersToOneTargetTheStaleOneStops) {
  const auto database = folder().connect();
  sql::save_run_settings(*database, {.forwards = {"target"}});
  sql::ForwardState stale = sql::load_forward(*database, "target");
  sql::ForwardState fresh = stale;
  for (++fresh.committed.number; fresh.committed.number < 3; ++fresh.committed.number)
    sql::save_forward(*database, "target", fresh);
  EXPECT_EQ(error_type_of([&] { sql::save_forward(*database, "target", stale); }), setback_error);
  EXPECT_EQ(sql::load_forward(*database, "target").committed.number, 2);
}

}  // namespace
}  // namespace bycatch::test
