#pragma once

#include "store/postgres/schema.hpp"
#include "store/sql/store.hpp"

namespace bycatch::postgres {

/// The store that copies share. docs/architecture.md explains writers, and how one displaces another.
///
/// A writer ends with its connection: after a setback, open the store again.
class PostgresStore final : public sql::SqlStore {
 public:
  /// Creates the schema if need be. `claim` comes before any write.
  static std::unique_ptr<PostgresStore> open_to_write(const std::string& url, std::string_view name, Copy copy,
                                                      Clock& clock);
  /// Null if the pipeline has never run.
  static std::unique_ptr<PostgresStore> open_to_read(const std::string& url, std::string_view name);

  bool is_shared() const override { return true; }
  std::vector<std::string> claim(const Assignment* assignment) override;
  void release() override;
  void commit(Epoch& epoch) override;
  void prepare(const Epoch& epoch) override;
  std::optional<Epoch> prepared() override;
  void abandon_prepared() override;

 private:
  PostgresStore(const std::string& url, std::string_view name) : SqlStore(database_), database_(url, name) {}

  void add_own_state(Snapshot& snapshot) override;
  std::string version() override;
  std::string_view select_prepared() const override {
    return "SELECT prepared FROM writers WHERE prepared IS NOT NULL";
  }

  void wait_for_sole_writer();
  std::optional<std::string> rival(bool is_sole);
  void add_writer(const std::string& writer, const Assignment* assignment);
  void check_not_void();
  void apply_for(const std::string& writer, Epoch& epoch);
  void add_up_this_run();
  void clear_prepared(const std::string& writer);

  Database database_;
  Copy copy_;
  std::string writer_;
  bool is_claiming_ = false;
  std::vector<std::string> displaced_;  ///< Until the first commit, by which time the caller has fenced them.
  std::string undecided_;               ///< The writer whose epoch was last prepared, or given as prepared.
};

}  // namespace bycatch::postgres
