#include "connectors/postgres/sink.hpp"
#include "postgres/database.hpp"
#include "pq/connection.hpp"

#include <csignal>
#include <future>
#include <thread>

namespace bycatch::test {
namespace {

using namespace std::chrono_literals;

/// As a program's own type reaches a sink.
constexpr ValueType id_type{.id = &typeid(int), .encode = [](const void* id) {
                              return fmt::format("{{\"id\":{}}}", *static_cast<const int*>(id));
                            }};

/// Calls the sink as the engine does.
struct Writer {
  Writer(const std::string& url, std::string name)
      : sink(pgsink::make_sink({.url = url, .table = "t"})), last{"store", 0, std::move(name)} {}

  Transaction& transaction() const { return *sink->transaction(); }
  void open() const {
    transaction().begin(last);
    sink->open({}, {});
  }
  void write(int id) const {
    const std::unique_ptr<Rows> rows = sink->make_rows();
    ASSERT_TRUE(rows->add(&id, id_type, false));
    std::vector<Rejection> rejections;
    sink->write(*rows, rejections);
    ASSERT_TRUE(rejections.empty());
  }
  void commit() {
    ++last.number;
    sink->seal(false);
    transaction().commit(last);
  }

  std::shared_ptr<Sink> sink;
  EpochId last;
};

std::string type_thrown_by(const std::function<void()>& action) {
  try {
    action();
  } catch (const Exception& exception) {
    return exception.error().type;
  }
  return "nothing";
}

class Once : public DatabaseTest {
 protected:
  Once() { sql("CREATE TABLE t (id int PRIMARY KEY, amount int CHECK (amount >= 0), note text)"); }

  void wait_until(const std::string& condition) const {
    for (int tries = 0; sql("SELECT " + condition) != "t\n"; ++tries) {
      ASSERT_LT(tries, 4000) << condition;
      std::this_thread::sleep_for(5ms);
    }
  }

  Writer old{url, "old"};
  Writer next{url, "next"};
};

TEST_F(Once, FrozenWriterLosesItsTransactionAndItsLocks) {
  old.open();
  old.write(1);
  old.commit();
  old.write(2);
  EXPECT_FALSE(next.transaction().was_committed({"store", 2, "old"}));
  EXPECT_TRUE(next.transaction().was_committed({"store", 1, "old"}));
  next.open();
  next.write(2);
  EXPECT_EQ(type_thrown_by([&] { old.commit(); }), setback_error);
  next.commit();
  EXPECT_EQ(sql("SELECT id FROM t"), "1\n2\n");
  EXPECT_EQ(type_thrown_by([&] { next.transaction().was_committed({"store", 1, "unknown"}); }), "undecided_epoch");
}

TEST_F(Once, CommitInFlightIsSettled) {
  old.open();
  old.write(1);
  // Its commit is written, and then waits for a standby that there is not.
  sql("ALTER SYSTEM SET synchronous_standby_names = 'absent'");
  sql("SELECT pg_reload_conf()");
  wait_until("current_setting('synchronous_standby_names') = 'absent'");
  std::this_thread::sleep_for(200ms);
  auto committing = std::async(std::launch::async, [&] { return type_thrown_by([&] { old.commit(); }); });
  wait_until("count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
  EXPECT_EQ(sql("SELECT id FROM t"), "");
  EXPECT_TRUE(next.transaction().was_committed({"store", 1, "old"}));
  EXPECT_EQ(committing.get(), setback_error);
  EXPECT_EQ(sql("SELECT id FROM t"), "1\n");
}

TEST_F(Once, FencedWritersStayOutAndAreForgotten) {
  Writer late(url, "late");
  old.open();
  old.write(1);
  next.transaction().fence(old.last);
  next.transaction().fence(late.last);
  EXPECT_EQ(type_thrown_by([&] { old.write(2); }), setback_error);
  EXPECT_EQ(type_thrown_by([&] { late.open(); }), setback_error);
  late.sink->close();

  sql("UPDATE bycatch_commits SET fenced_at = fenced_at - interval '2 hours' WHERE writer = 'old'");
  next.open();
  next.write(1);
  next.commit();
  next.sink->close();
  EXPECT_EQ(sql("SELECT writer FROM bycatch_commits ORDER BY 1"), "late\nnext\n") << "its last epoch is in doubt";
  next.open();
  next.write(2);
  next.commit();
  next.sink->committed();
  next.write(3);
  next.sink->close();
  EXPECT_EQ(sql("SELECT writer FROM bycatch_commits"), "late\n");
  EXPECT_EQ(sql("SELECT id FROM t"), "1\n2\n");
}

TEST_F(Once, WaitForALockIsASetbackAndALostColumnIsFatal) {
  sql("ALTER DATABASE postgres SET lock_timeout = '50ms'");
  old.open();
  next.open();
  old.write(1);
  EXPECT_EQ(type_thrown_by([&] { next.write(1); }), setback_error);
  old.sink->close();
  next.sink->close();
  next.open();
  sql("SET lock_timeout = 0; ALTER TABLE t DROP COLUMN note");
  EXPECT_EQ(type_thrown_by([&] { next.write(1); }), "postgres");
}

TEST_F(Once, ThroughRestartsLostConnectionsAndKills) {
  // With no key, a duplicate would be written, and not refused.
  sql("ALTER TABLE t DROP CONSTRAINT t_pkey");
  write(input, "");
  input += ", follow: true";
  configure();
  const auto launch = [&] { return start("exec setsid bycatch run p.yaml --json"); };
  pid_t process = launch();
  int sent = 0;
  for (int round = 0; round < 6; ++round) {
    append("in.jsonl", deals(500, std::exchange(sent, sent + 500)));
    wait_until(fmt::format("count(*) >= {} FROM t", sent / 50 * 48));
    // The next commit stops here, with its rows sent and its epoch prepared.
    pq::Connection obstacle(url, "the test");
    obstacle.run_script("BEGIN; SELECT FROM bycatch_commits FOR UPDATE");
    append("in.jsonl", deals(500, std::exchange(sent, sent + 500)));
    const std::string waiting = "FROM pg_stat_activity WHERE wait_event_type = 'Lock'";
    wait_until("count(*) > 0 " + waiting);
    if (round % 3 == 0) server.restart();
    if (round % 3 == 1) sql("SELECT pg_terminate_backend(pid) " + waiting);
    if (round % 3 == 2) {
      ::kill(-process, SIGKILL);
      wait(process);
      process = launch();
    }
  }
  wait_until(fmt::format("count(*) >= {} FROM t", sent / 50 * 48));
  ::kill(process, SIGTERM);
  const Exit exit = wait(process);
  EXPECT_EQ(counts(exit), "6000 5760 240") << exit.err;
  EXPECT_EQ(sql("SELECT count(*), count(DISTINCT id) FROM t"), "5760|5760\n");
  EXPECT_EQ(sql("TABLE bycatch_commits"), "");
}

}  // namespace
}  // namespace bycatch::test
