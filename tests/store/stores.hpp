#pragma once

#include "store/sql/letter_reading.hpp"
#include "store/state_folder.hpp"
#include "support/postgres_server.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace bycatch::test {

/// The type of the error that an action throws, or nothing.
template <class Action>
std::string error_type_of(Action action) {
  try {
    action();
  } catch (const Exception& exception) {
    return exception.error().type;
  }
  return "";
}

inline detail::Failed failure(const std::string& partition, std::string raw, std::optional<Time> due_at = {}) {
  static const auto cause = std::make_shared<detail::Cause>(
      detail::Cause{"step", Category::validation, "invalid", "type", "pattern", "", "group"});
  static std::map<std::string, std::shared_ptr<const Stream>> streams;
  detail::Failed failed;
  failed.cause = cause;
  failed.stream =
      streams.try_emplace(partition, std::make_shared<Stream>(Stream{partition, "topic", ""})).first->second;
  failed.raw = std::move(raw);
  if (due_at) failed.edit_rare().due_at = due_at;
  return failed;
}
inline detail::Failed retry(const std::string& partition, std::string raw) {
  return failure(partition, std::move(raw), Time(Duration(1)));
}

/// An epoch that read just these records. A partition's checkpoint is its last record.
inline Epoch epoch_of(std::vector<detail::Failed> failures) {
  Epoch epoch{.number = 1};
  for (const detail::Failed& failed : failures) {
    const Ledger gain = failed.rare().due_at ? Ledger{.read = 1, .pending = 1} : Ledger{.read = 1, .dead = 1};
    epoch.ledgers[failed.stream->partition] += gain;
    epoch.this_run += gain;
    epoch.checkpoints[failed.stream->partition] = failed.raw;
  }
  epoch.failures.push_back(std::move(failures));
  return epoch;
}
inline void commit(Store& store, Epoch epoch) { store.commit(epoch); }

/// All that a run would take from a lane now.
inline std::vector<detail::Failed> take_all(Store& store, Lane lane) {
  std::vector<detail::Failed> taken;
  store.begin_run(Time::max(), /*keeps_order=*/true);
  while (store.next_due(lane)) {
    Chunk chunk;
    store.take_due(lane, Clock().now(), chunk);
    for (const Record& record : chunk.records()) taken.emplace_back(*record.extras->earlier).raw = record.bytes;
  }
  return taken;
}
inline std::vector<std::string> bytes_of(const std::vector<detail::Failed>& failures) {
  std::vector<std::string> bytes;
  for (const detail::Failed& failed : failures) bytes.push_back(failed.raw);
  return bytes;
}

class StoreTest : public testing::Test, public Folder {
 protected:
  /// The locked state folder of the copy on one machine.
  StateFolder& folder(const std::string& machine = "a") {
    const auto [entry, is_new] = folders_.try_emplace(machine, files, StateAddress{path(machine), url, name});
    if (is_new) entry->second.lock();
    return entry->second;
  }
  std::unique_ptr<sql::SqlStore> open(const std::string& machine = "a") {
    return folder(machine).open_to_write(name, clock);
  }
  std::vector<detail::Failed> letters() {
    std::vector<detail::Failed> all;
    sql::read_letters(*folder().connect(), {}, [&](const Letter& letter) {
      all.push_back(letter.failed);
      return true;
    });
    return all;
  }
  Ledger ledger() { return folder().open_to_read()->status(0).ledger; }

  FileSystem files;
  Clock clock;
  std::string url;
  std::string name = "p";

 private:
  std::map<std::string, StateFolder> folders_;
};

class PostgresTest : public StoreTest {
 protected:
  PostgresTest() { url = server.url(); }
  PostgresServer& server = PostgresServer::emptied();
};

}  // namespace bycatch::test
