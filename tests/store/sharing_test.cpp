#include "store/stores.hpp"

#include <thread>

namespace bycatch::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Sharing : public PostgresTest {
 protected:
  /// As with Kafka, the copy with partition 0 leads.
  static std::vector<std::string> claim(Store& store, std::vector<std::string> partitions) {
    const bool leads = !partitions.empty() && partitions.front() == "0";
    const Assignment assignment{std::move(partitions), leads, /*is_whole=*/false};
    return store.claim(&assignment);
  }
  std::unique_ptr<sql::SqlStore> join(const std::string& machine, std::vector<std::string> partitions) {
    auto store = open(machine);
    claim(*store, std::move(partitions));
    return store;
  }
  static std::string writer_of(Store& store) { return store.load().epoch.writer; }
};

TEST_F(Sharing, EachCopySeesOnlyItsOwnPartitionsAndSinks) {
  const auto a = join("a", {"0"});
  const auto b = join("b", {"1"});
  const auto idle = join("c", {});
  detail::Failed in_line = retry("0", "in line");
  in_line.edit_rare().order_key = 7;
  Epoch epoch = epoch_of({retry("0", "a's"), in_line});
  epoch.sink_states["sink"] = "a's file";
  a->commit(epoch);
  commit(*b, epoch_of({retry("1", "b's")}));

  b->begin_run(Time(), /*keeps_order=*/false);
  EXPECT_THAT(bytes_of(take_all(*a, Lane::retry)), ElementsAre("a's"));
  EXPECT_THAT(bytes_of(take_all(*b, Lane::retry)), ElementsAre("b's"));
  EXPECT_THAT(take_all(*idle, Lane::retry), IsEmpty());
  std::string lines;
  a->for_each_ordered([&](auto...) { lines += "a"; });
  b->for_each_ordered([&](auto...) { lines += "b"; });
  EXPECT_EQ(lines, "a");
  EXPECT_EQ(b->load().ledger, (Ledger{.read = 1, .pending = 1}));
  EXPECT_EQ(a->load().this_run.read, 2);
  EXPECT_EQ(a->load().sink_states["sink"], "a's file");
  EXPECT_THAT(b->load().sink_states, IsEmpty());
  EXPECT_EQ(ledger(), (Ledger{.read = 3, .pending = 3}));
  EXPECT_EQ(a->status(0).this_run, ledger());
}

TEST_F(Sharing, TakingOnePartitionVoidsAWriterThatHasNotLetGo) {
  const auto a = join("a", {"0", "1"});
  const auto bystander = join("c", {"2"});
  commit(*a, epoch_of({retry("1", "left behind")}));
  const auto b = open("b");
  EXPECT_THAT(claim(*b, {"1"}), ElementsAre(writer_of(*a)));
  EXPECT_THAT(bytes_of(take_all(*b, Lane::retry)), ElementsAre("left behind"));

  EXPECT_EQ(error_type_of([&] { commit(*a, epoch_of({failure("0", "late")})); }), setback_error);
  EXPECT_EQ(error_type_of([&] { a->prepare({}); }), setback_error);
  EXPECT_EQ(error_type_of([&] { a->changed_outside(); }), setback_error);
  commit(*b, {});
  EXPECT_EQ(error_type_of([&] { commit(*a, {}); }), setback_error);
  commit(*bystander, epoch_of({failure("2", "on time")}));
  EXPECT_THAT(bytes_of(letters()), ElementsAre("on time"));

  const std::string before = writer_of(*a);
  b->release();
  EXPECT_THAT(claim(*a, {"0", "1"}), IsEmpty());
  EXPECT_NE(writer_of(*a), before);
}

TEST_F(Sharing, CopiesThatRaceToSettleAnEpochApplyItOnce) {
  const auto a = join("a", {"0", "1"});
  const auto bystander = join("d", {"2"});
  a->prepare(epoch_of({failure("0", "dead"), retry("1", "waits")}));
  bystander->prepare(epoch_of({failure("2", "undecided")}));
  const auto b = join("b", {"0"});
  const auto c = join("c", {"1"});
  const Epoch for_b = b->prepared().value();
  const Epoch for_c = c->prepared().value();
  EXPECT_EQ(for_c.writer, writer_of(*a));
  {
    const std::jthread other([&] { commit(*b, for_b); });
    commit(*c, for_c);
  }
  EXPECT_FALSE(b->prepared());
  EXPECT_EQ(ledger(), (Ledger{.read = 2, .pending = 1, .dead = 1}));
  EXPECT_THAT(bytes_of(letters()), ElementsAre("dead"));
  EXPECT_THAT(bytes_of(take_all(*c, Lane::retry)), ElementsAre("waits"));
  EXPECT_EQ(c->load().checkpoints["1"], "waits");
  EXPECT_THAT(bytes_of(bystander->prepared().value().failures[0]), ElementsAre("undecided"));
}

TEST_F(Sharing, ACopyThatEndsWhileSettlingLeavesItToTheNext) {
  const auto a = join("a", {"0"});
  a->prepare(epoch_of({failure("0", "never sent")}));
  const std::string second = writer_of(*join("b", {"0"}));
  const auto c = open("c");
  EXPECT_THAT(claim(*c, {"0"}), ElementsAre(writer_of(*a), second));
  EXPECT_EQ(c->prepared().value().writer, writer_of(*a));
  c->abandon_prepared();
  EXPECT_FALSE(c->prepared());
  EXPECT_EQ(ledger(), Ledger());
  EXPECT_EQ(folder().connect()->integer("SELECT count(*) FROM prepared_failures"), 0);
}

TEST_F(Sharing, ARestartOfTheServerIsASetbackAfterWhichACopySettlesItsOwnEpoch) {
  auto a = join("a", {"0"});
  const auto mailbox = folder().own_mailbox();
  const std::string before = writer_of(*a);
  Epoch epoch = epoch_of({failure("0", "dead")});
  a->prepare(epoch);
  server.stop();
  EXPECT_EQ(error_type_of([&] { a->commit(epoch); }), setback_error);
  EXPECT_EQ(error_type_of([&] { mailbox->next_after(0); }), setback_error);
  EXPECT_EQ(error_type_of([&] { open(); }), setback_error);
  server.start();
  EXPECT_EQ(error_type_of([&] { a->commit(epoch); }), setback_error);

  a = open();
  EXPECT_THAT(claim(*a, {"1"}), ElementsAre(before));
  commit(*a, a->prepared().value());
  EXPECT_THAT(bytes_of(letters()), ElementsAre("dead"));
  mailbox->next_after(0);
  EXPECT_THAT(folder().mailbox()->copies().at(0).partitions, ElementsAre("1"));
}

TEST_F(Sharing, AReplayedLetterThatMustWaitStaysWithWhoeverLeads) {
  const auto a = join("a", {"0"});
  const auto b = join("b", {"1"});
  commit(*b, epoch_of({failure("1", "b's letter")}));
  b->requeue({}, SIZE_MAX);
  EXPECT_THAT(take_all(*b, Lane::replay), IsEmpty());
  detail::Failed again = take_all(*a, Lane::replay).at(0);
  again.retry_count = 0;
  again.edit_rare().due_at = Time(Duration(1));
  commit(*a, {.retried = {{0, again.rare().letter_id}}, .failures = {{again}}});
  EXPECT_THAT(take_all(*b, Lane::retry), IsEmpty());
  EXPECT_THAT(bytes_of(take_all(*a, Lane::retry)), ElementsAre("b's letter"));

  const auto c = open("c");
  const Assignment only_the_lead{{}, /*leads=*/true, /*is_whole=*/false};
  EXPECT_THAT(c->claim(&only_the_lead), ElementsAre(writer_of(*a)));
  EXPECT_THAT(bytes_of(take_all(*c, Lane::retry)), ElementsAre("b's letter"));
}

TEST_F(Sharing, ACopyWithTheWholeSourceAlsoTakesPartitionsThatAreGone) {
  commit(*join("a", {"old"}), epoch_of({retry("old", "orphan")}));
  const auto b = open("b");
  const Assignment whole{{"0"}};
  b->claim(&whole);
  EXPECT_THAT(bytes_of(take_all(*b, Lane::retry)), ElementsAre("orphan"));
}

TEST_F(Sharing, ASoleWriterIsAloneWhileItLives) {
  auto a = open();
  a->claim(nullptr);
  commit(*a, {.sink_states = {{"sink", "state"}}});
  const auto b = open("b");
  EXPECT_THAT([&] { b->claim(nullptr); },
              testing::ThrowsMessage<Exception>(testing::HasSubstr(fmt::format("process {} on", ::getpid()))));
  EXPECT_EQ(error_type_of([&] { claim(*b, {"0"}); }), setback_error);
  EXPECT_EQ(error_type_of([&] { commit(*b, {}); }), setback_error);
  EXPECT_TRUE(StateFolder(files, StateAddress{path("elsewhere"), url, name}).is_locked_by_another());
  EXPECT_EQ(error_type_of([&] { folder("b").clear(); }), "already_running");

  const std::string writer = writer_of(*a);
  a.reset();
  EXPECT_THAT(b->claim(nullptr), ElementsAre(writer));
  EXPECT_EQ(b->load().sink_states["sink"], "state");
}

TEST_F(Sharing, ACopyThatIsFrozenInAWriteHoldsNoOtherUp) {
  url += "?options=-c%20idle_in_transaction_session_timeout%3D400";
  const auto b = join("b", {"1"});
  // Between two statements, and then in the middle of a pipeline of them, of which libpq has sent a part.
  for (const int statements : {0, 50}) {
    const auto frozen = folder().connect();
    const std::string text(1000, 'x');
    const auto freeze = [&] {
      for (int sent = 0; sent < statements; ++sent) frozen->query("UPDATE pipeline SET name = ?").bind(text).run();
      commit(*b, epoch_of({failure("1", "meanwhile")}));
    };
    EXPECT_EQ(error_type_of([&] { frozen->write(freeze); }), setback_error);
  }
  EXPECT_EQ(ledger().dead, 2);
  EXPECT_EQ(b->status(0).name, name);
}

TEST_F(Sharing, ARequestReachesEveryCopyThatRuns) {
  open();
  const auto a = folder("a").own_mailbox();
  const auto b = folder("b").own_mailbox();
  const auto command = folder().mailbox();
  const std::int64_t id = command->post("pause", "");
  a->answer(a->next_after(0).value().id, std::nullopt);
  EXPECT_FALSE(command->answer_to(id).value().is_given);
  b->answer(b->next_after(0).value().id, "no");
  EXPECT_TRUE(command->answer_to(id).value().is_given);
  EXPECT_EQ(command->answer_to(id).value().refusal, "no\n  that is the answer of 1 of 2 copies");

  const auto leader = join("a", {"0"});
  a->put_up({{"lag", "1"}});
  b->put_up({{"lag", "2"}});
  EXPECT_EQ(command->notices()["lag"], "1");
  EXPECT_EQ(b->notices()["lag"], "2");
  EXPECT_EQ(command->copies().size(), 2);
}

TEST_F(Sharing, CopiesThatStartTogetherFromOneFolderGetASlotEachAndOneSchema) {
  std::vector<std::string> paths(3);
  std::vector<std::string> ids(3);
  std::vector<StateFolder> copies;
  copies.reserve(3);
  for (std::string& each : paths) {
    copies.emplace_back(files, StateAddress{path("a"), url, name}).lock(/*source_is_shared=*/true);
    each = copies.back().path();
  }
  EXPECT_THAT(paths, ElementsAre(path("a"), path("a/copies/2"), path("a/copies/3")));
  {
    std::vector<std::jthread> threads;
    for (std::size_t at = 0; at < 3; ++at)
      threads.emplace_back([&, at] { ids[at] = copies[at].open_to_write(name, clock)->load().epoch.store; });
  }
  EXPECT_THAT(ids, testing::Each(testing::AllOf(ids[0], testing::SizeIs(32))));
}

TEST_F(Sharing, PipelinesOfAnyNameKeepApartInOneDatabase) {
  const std::string long_name(80, 'n');
  for (const std::string& each :
       {std::string("P"), std::string("p"), std::string("\"; é ?"), long_name + "1", long_name + "2"}) {
    name = each;
    const auto store = open(each);
    store->claim(nullptr);
    commit(*store, epoch_of({failure("0", "dead")}));
    EXPECT_EQ(store->load().ledger.dead, 1) << each;
  }
}

TEST_F(Sharing, ANewerFormatIsRefused) {
  open();
  server.sql("UPDATE bycatch_p.store_format SET version = version + 1");
  EXPECT_EQ(error_type_of([&] { open(); }), "newer_state");
  EXPECT_EQ(error_type_of([&] { folder().connect(); }), "newer_state");
}

}  // namespace
}  // namespace bycatch::test
