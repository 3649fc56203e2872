#pragma once

#include "store/sql/store.hpp"
#include "store/sqlite/database.hpp"

namespace bycatch::sqlite {

/// The default store: one SQLite file, synced at every commit. Others may read it while a run writes.
class SqliteStore final : public sql::SqlStore {
 public:
  /// The file must exist. If it is empty, it becomes the store of this pipeline.
  static std::unique_ptr<SqliteStore> open_to_write(const std::string& path, std::string_view name, Clock& clock);
  /// Null if the file is still empty.
  static std::unique_ptr<SqliteStore> open_to_read(const std::string& path);
  /// On a connection that is ready for use. `beside` lives as long as the store.
  SqliteStore(std::unique_ptr<Database> database, Clock* clock, std::shared_ptr<void> beside = nullptr);

  void commit(Epoch& epoch) override;
  void prepare(const Epoch& epoch) override;
  std::optional<Epoch> prepared() override;
  void abandon_prepared() override;

 private:
  explicit SqliteStore(const std::string& path);

  std::string version() override;
  std::string_view select_prepared() const override {
    return "SELECT prepared FROM pipeline WHERE prepared IS NOT NULL";
  }
  void clear_prepared();

  std::unique_ptr<Database> connection_;
  Database& database_ = *connection_;
  std::shared_ptr<void> beside_;
};

}  // namespace bycatch::sqlite
