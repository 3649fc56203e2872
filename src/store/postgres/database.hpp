#pragma once

#include "pq/connection.hpp"
#include "store/sql/database.hpp"

#include <functional>

namespace bycatch::postgres {

/// The schema of a pipeline, not quoted.
std::string schema_of(std::string_view pipeline_name);

/// A setback, for work that cannot go on in another session.
[[noreturn]] void refuse_lost_session();

/// A session that sees one pipeline's schema, which need not exist yet. It connects when it is first used, and again
/// after a call that lost the connection. That call throws a setback.
///
/// In a transaction, statements that give no rows are sent in libpq's pipeline mode, so they cost no round trip.
class Database final : public sql::Database {
 public:
  Database(std::string url, std::string_view pipeline_name);
  ~Database() override;

  void execute(const std::string& script) override;
  std::int64_t last_id(std::string_view table) override;
  std::int64_t resume_ids(std::string_view table) override;
  const std::string& name() const override { return name_; }

  const std::string& schema() const { return schema_; }
  /// With nothing under way on it.
  pq::Connection& connection();
  /// `restore` gives each later session what the present one holds, or throws if that cannot be done.
  void on_reconnect(std::function<void()> restore) { restore_ = std::move(restore); }
  /// `guard` runs first in each write, which it may refuse by throwing.
  void guard_writes(std::function<void()> guard) { guard_ = std::move(guard); }

 private:
  class Prepared;

  sql::Statement& statement(std::string_view sql) override;
  void begin(Access access) override;
  void commit() override;
  void roll_back() noexcept override;

  void connect_if_needed();
  void take_write_lock();
  void send(Prepared& statement);
  /// Waits for all that was sent, and gives the result of the last.
  pq::Rows receive();

  std::string url_;
  std::string schema_;
  std::string name_;
  std::optional<pq::Connection> connection_;
  std::function<void()> restore_;
  std::function<void()> guard_;
  std::map<std::string, std::unique_ptr<Prepared>, std::less<>> statements_;
  std::int64_t names_given_ = 0;
  std::vector<Prepared*> unconfirmed_;  ///< Sent to be prepared, with no answer yet.
  int unanswered_ = 0;
  bool is_in_transaction_ = false;
};

}  // namespace bycatch::postgres
